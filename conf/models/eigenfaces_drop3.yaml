# Eigenfaces without the first three components
eigenfaces_drop3:
  _target_: facesim.models.image.eigenfaces.Eigenfaces
  drop: 3
