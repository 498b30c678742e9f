# Exact Lambertian images
_target_: facesim.capture.settings.Capture
