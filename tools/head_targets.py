"""How the MakeHuman morph targets are mixed into a population of heads.

The weights were set by eye, against six distances on ICT-FaceKit's heads, and against the
proportions of the development half of the London Set (tools/compare_heads.py).
"""

PITCH = 6.0  # degrees that every head is raised by
SCALE = 1.065, 1.045, 1.05

# Added to every head.
BIAS = {
    "eyes/?-eye-height2-incr": 0.1,
    "eyes/?-eye-height3-incr": 0.15,
    "eyes/?-eye-height1-incr": 0.1,
    "eyes/?-eye-scale-incr": 0.28,
    "mouth/mouth-angles-up": 0.34,
    "mouth/mouth-cupidsbow-incr": 0.2,
    "mouth/mouth-upperlip-height-decr": 0.5,
    "chin/chin-bones-decr": 0.05,
    "chin/chin-width-incr": 0.1,
    "cheek/?-cheek-volume-incr": 0.15,
    "nose/nose-width1-decr": 0.2,
    "nose/nose-width2-decr": 0.15,
    "mouth/mouth-scale-horiz-incr": 0.24,
    "mouth/mouth-lowerlip-height-decr": 0.2,
    "mouth/mouth-trans-down": 0.1,
    "chin/chin-height-incr": 0.24,
    "nose/nose-point-up": 0.33,
    "nose/nose-scale-depth-incr": 0.1,
    "nose/nose-scale-horiz-incr": 0.15,
    "ears/?-ear-trans-up": 0.4,
    "ears/?-ear-lobe-incr": 0.3,
    "head/head-oval": 0.3,
    "forehead/forehead-scale-vert-decr": 0.2,
    "forehead/forehead-trans-forward": 0.3,
    "head/head-back-scale-depth-decr": 0.3,
    "mouth/mouth-trans-backward": 0.2,
}

# Targets that come as a pair of opposites, with the standard deviation of their weight.
PAIRS = {
    "head/head-age-{decr,incr}": 0.15,
    "head/head-fat-{decr,incr}": 0.2,
    "head/head-back-scale-depth-{decr,incr}": 0.2,
    "head/head-scale-depth-{decr,incr}": 0.12,
    "head/head-scale-horiz-{decr,incr}": 0.08,
    "head/head-scale-vert-{decr,incr}": 0.06,
    "forehead/forehead-nubian-{decr,incr}": 0.1,
    "forehead/forehead-scale-vert-{decr,incr}": 0.1,
    "forehead/forehead-temple-{decr,incr}": 0.15,
    "forehead/forehead-trans-{backward,forward}": 0.15,
    "eyebrows/eyebrows-angle-{down,up}": 0.2,
    "eyebrows/eyebrows-trans-{backward,forward}": 0.17,
    "eyebrows/eyebrows-trans-{down,up}": 0.22,
    "eyes/?-eye-bag-{decr,incr}": 0.4,
    "eyes/?-eye-bag-height-{decr,incr}": 0.2,
    "eyes/?-eye-bag-{in,out}": 0.2,
    "eyes/?-eye-corner1-{down,up}": 0.2,
    "eyes/?-eye-corner2-{down,up}": 0.2,
    "eyes/?-eye-epicanthus-{in,out}": 0.15,
    "eyes/?-eye-eyefold-angle-{down,up}": 0.35,
    "eyes/?-eye-eyefold-{concave,convex}": 0.35,
    "eyes/?-eye-eyefold-{down,up}": 0.35,
    "eyes/?-eye-height1-{decr,incr}": 0.18,
    "eyes/?-eye-height2-{decr,incr}": 0.18,
    "eyes/?-eye-height3-{decr,incr}": 0.18,
    "eyes/?-eye-push1-{in,out}": 0.15,
    "eyes/?-eye-push2-{in,out}": 0.15,
    "eyes/?-eye-scale-{decr,incr}": 0.17,
    "eyes/?-eye-trans-{down,up}": 0.15,
    "eyes/?-eye-trans-{in,out}": 0.22,
    "nose/nose-base-{down,up}": 0.17,
    "nose/nose-compression-{compress,uncompress}": 0.12,
    "nose/nose-curve-{concave,convex}": 0.2,
    "nose/nose-flaring-{decr,incr}": 0.22,
    "nose/nose-greek-{decr,incr}": 0.3,
    "nose/nose-hump-{decr,incr}": 0.3,
    "nose/nose-nostrils-angle-{down,up}": 0.15,
    "nose/nose-nostrils-width-{decr,incr}": 0.3,
    "nose/nose-point-{down,up}": 0.14,
    "nose/nose-point-width-{decr,incr}": 0.35,
    "nose/nose-scale-depth-{decr,incr}": 0.15,
    "nose/nose-scale-horiz-{decr,incr}": 0.3,
    "nose/nose-scale-vert-{decr,incr}": 0.18,
    "nose/nose-septumangle-{decr,incr}": 0.15,
    "nose/nose-trans-{backward,forward}": 0.15,
    "nose/nose-trans-{down,up}": 0.15,
    "nose/nose-volume-{decr,incr}": 0.3,
    "nose/nose-width1-{decr,incr}": 0.3,
    "nose/nose-width2-{decr,incr}": 0.3,
    "nose/nose-width3-{decr,incr}": 0.2,
    "mouth/mouth-angles-{down,up}": 0.15,
    "mouth/mouth-cupidsbow-{decr,incr}": 0.35,
    "mouth/mouth-cupidsbow-width-{decr,incr}": 0.35,
    "mouth/mouth-dimples-{in,out}": 0.25,
    "mouth/mouth-laugh-lines-{in,out}": 0.35,
    "mouth/mouth-lowerlip-ext-{down,up}": 0.12,
    "mouth/mouth-lowerlip-height-{decr,incr}": 0.2,
    "mouth/mouth-lowerlip-middle-{down,up}": 0.1,
    "mouth/mouth-lowerlip-volume-{decr,incr}": 0.3,
    "mouth/mouth-lowerlip-width-{decr,incr}": 0.18,
    "mouth/mouth-philtrum-volume-{decr,incr}": 0.35,
    "mouth/mouth-scale-depth-{decr,incr}": 0.2,
    "mouth/mouth-scale-horiz-{decr,incr}": 0.25,
    "mouth/mouth-scale-vert-{decr,incr}": 0.25,
    "mouth/mouth-trans-{backward,forward}": 0.13,
    "mouth/mouth-trans-{down,up}": 0.13,
    "mouth/mouth-upperlip-ext-{down,up}": 0.12,
    "mouth/mouth-upperlip-height-{decr,incr}": 0.3,
    "mouth/mouth-upperlip-middle-{down,up}": 0.1,
    "mouth/mouth-upperlip-volume-{decr,incr}": 0.3,
    "mouth/mouth-upperlip-width-{decr,incr}": 0.18,
    "cheek/?-cheek-bones-{decr,incr}": 0.25,
    "cheek/?-cheek-inner-{decr,incr}": 0.22,
    "cheek/?-cheek-trans-{down,up}": 0.18,
    "cheek/?-cheek-volume-{decr,incr}": 0.22,
    "chin/chin-bones-{decr,incr}": 0.18,
    "chin/chin-cleft-{decr,incr}": 0.2,
    "chin/chin-height-{decr,incr}": 0.13,
    "chin/chin-jaw-drop-{decr,incr}": 0.12,
    "chin/chin-prognathism-{decr,incr}": 0.15,
    "chin/chin-prominent-{decr,incr}": 0.18,
    "chin/chin-width-{decr,incr}": 0.18,
    "ears/?-ear-flap-{decr,incr}": 0.2,
    "ears/?-ear-lobe-{decr,incr}": 0.35,
    "ears/?-ear-rot-{backward,forward}": 0.15,
    "ears/?-ear-scale-{decr,incr}": 0.15,
    "ears/?-ear-scale-vert-{decr,incr}": 0.2,
    "ears/?-ear-trans-{down,up}": 0.1,
    "ears/?-ear-wing-{decr,incr}": 0.2,
    "neck/neck-double-{decr,incr}": 0.18,
    "neck/neck-scale-horiz-{decr,incr}": 0.15,
    **{
        f"asym/asym-{part}-{k}-{{l,r}}": spread
        for part, count, spread in [
            ("brown", 2, 0.15),
            ("cheek", 2, 0.15),
            ("eye", 8, 0.07),
            ("jaw", 3, 0.12),
            ("mouth", 2, 0.12),
            ("nose", 4, 0.12),
        ]
        for k in range(1, count + 1)
    },
}

# Targets with no opposite, whose weight takes either sign.
SINGLES = {
    f"head/head-{outline}": 0.06
    for outline in ("diamond", "invertedtriangular", "oval", "round", "square", "triangular")
}

CONTRAST = 0.82  # of the templates against their average: MakeHuman's are extremes
SIZE = 0.031  # standard deviation of overall scale, within a sex
BUILD = 0.4  # of the weight of the heavy against the lean body

# Units of expression that are scaled to move about as far as ICT-FaceKit's of the same name.
UNIT_GAINS = {"mouthUpperUp": 1.5, "browInnerUp": 1.15, "browOuterUp": 1.15, "browDown": 0.8}
