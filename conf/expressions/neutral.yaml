# The heads as they are, with no expression dimension
_target_: facesim.views.expressions.Neutral
