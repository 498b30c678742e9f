# Neutral and the six basic expressions, or those that you name
_target_: facesim.views.expressions.Listed
