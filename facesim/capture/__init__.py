"""All that lies between an exact Lambertian image and a photograph: skin, room, sensor, sitter."""
