# Every view; the default of task=match, whose references the split chooses
_target_: facesim.splits.every.Every
