# Glossy skin, room light, a real sensor metered on each face, and a sitter who moves
# The values are what facesim calibrate fits to Yale B's first seven people.
_target_: facesim.capture.settings.Capture
gloss: 0.0211
roughness: 0.59
scatter: 0.305
relief: 0.254
fill: 0.0514
fill_focus: 0.74
fill_azimuth: 90.0
bounces: 1
lamp_gain: 0.091
lamp_error: 1.1
seat_back: 0.0202
seat_up: -0.0266
metered: 0.49
blur: 0.668
shot_noise: 0.0028
read_noise: 0.0004
bits: 10
posture: 2.76
sway: 0.117
warp: 0.0819
