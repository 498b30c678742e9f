# Nearest image by the direction of the gradient
gradient_angle:
  _target_: facesim.models.image.gradient_angle.GradientAngle
