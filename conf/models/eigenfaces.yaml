# Nearest image among principal components
eigenfaces:
  _target_: facesim.models.image.eigenfaces.Eigenfaces
