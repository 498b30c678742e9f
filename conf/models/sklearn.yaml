# Any scikit-learn classifier
sklearn:
  _target_: facesim.models.external.classifier.Classifier
