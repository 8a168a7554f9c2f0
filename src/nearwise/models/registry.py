"""Every model's name and where its class is. It imports nothing, so that `--help` can list the names."""

MODELS = {
    "knn": "nearwise.models.knn.model:KnnModel",
    "shape": "nearwise.models.shape.model:ShapeModel",
    "linear": "nearwise.models.linear:LinearModel",
    "logistic": "nearwise.models.logistic:LogisticModel",
    "forest": "nearwise.models.forest:ForestModel",
    "learned": "nearwise.models.blend.model:LearnedModel",
    "boosting": "nearwise.models.blend.model:BoostingModel",
    "blend": "nearwise.models.blend.model:BlendModel",
}
"""`compare` tries them in this order, and takes the first of equals."""
