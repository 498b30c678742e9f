# Nearest neighbour among blurred edge maps
edges:
  _target_: facesim.models.image.edges.Edges
