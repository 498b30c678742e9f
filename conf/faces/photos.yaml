# Photographs with a table, or a database from facesim render
_target_: facesim.faces.photos.source.Photos
reframe: ${oc.dict.keys:camera}
