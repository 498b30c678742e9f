# Linear combinations of stored views, put in correspondence by landmarks
linear_combination:
  _target_: facesim.models.viewpoint.linear_combination.LinearCombination
