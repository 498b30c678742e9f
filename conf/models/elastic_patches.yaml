# Patches of fine texture, each free to move a little; made for photographs
elastic_patches:
  _target_: facesim.models.image.elastic_patches.ElasticPatches
