# Glossy skin, room light, a real sensor metered on each face, and a sitter who moves
# The values are what facesim calibrate fits to Yale B's first seven people.
_target_: facesim.capture.settings.Capture
gloss: 0.021
roughness: 0.595
scatter: 0.566
relief: 0.119
fill: 0.0517
fill_focus: 0.695
fill_azimuth: 90.0
fill_elevation: 2.23
bounces: 1
lamp_gain: 0.0911
lamp_error: 1.11
seat_back: 0.0203
seat_up: -0.0216
metered: 0.49
blur: 0.572
shot_noise: 0.00244
read_noise: 0.000337
bits: 10
posture: 2.76
sway: 0.115
drift: 0.391
warp: 0.0764
