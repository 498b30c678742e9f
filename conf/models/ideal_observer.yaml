# The Bayesian ceiling: knows the true heads and the noise
ideal_observer:
  _target_: facesim.models.lighting.ideal_observer.IdealObserver
