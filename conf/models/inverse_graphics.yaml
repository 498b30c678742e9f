# Fits a 3D head, a pose and a light to each image, and compares the heads
inverse_graphics:
  _target_: facesim.models.inverse.inverse_graphics.InverseGraphics
