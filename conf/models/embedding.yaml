# Your Python function from images to embeddings
embedding:
  _target_: facesim.models.external.embedding.Embedding
