"""The conditions that a face is seen in: the camera, the poses, and the table of views."""
