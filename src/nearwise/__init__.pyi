# The public names. `__init__.py` reads this list, and imports each name on first use.
from .commands.audit.run import audit as audit
from .commands.cluster.run import cluster as cluster
from .commands.compare.run import compare as compare
from .commands.describe.run import describe as describe
from .commands.explain.run import explain as explain
from .commands.fit.run import fit as fit
from .commands.fit.run import load as load
from .commands.neighbours.run import neighbors as neighbors
from .commands.neighbours.run import neighbours as neighbours
from .commands.predict.run import predict as predict
from .commands.rank.run import rank as rank
from .commands.read.run import read as read
from .commands.study.run import study as study
from .errors import InputError as InputError
from .estimators.classifier import KNeighborsClassifier as KNeighborsClassifier
from .estimators.classifier import RadiusNeighborsClassifier as RadiusNeighborsClassifier
from .estimators.neighbours import KNeighborsTransformer as KNeighborsTransformer
from .estimators.neighbours import LocalOutlierFactor as LocalOutlierFactor
from .estimators.neighbours import NearestNeighbors as NearestNeighbors
from .estimators.neighbours import RadiusNeighborsTransformer as RadiusNeighborsTransformer
from .estimators.neighbours import kneighbors_graph as kneighbors_graph
from .estimators.neighbours import radius_neighbors_graph as radius_neighbors_graph
from .estimators.regressors import KNeighborsRegressor as KNeighborsRegressor
from .estimators.regressors import RadiusNeighborsRegressor as RadiusNeighborsRegressor
from .estimators.shape import ShapeClassifier as ShapeClassifier
from .estimators.shape import ShapeFeatures as ShapeFeatures
from .estimators.table import TableClassifier as TableClassifier
from .estimators.table import TableRegressor as TableRegressor
from .estimators.validated import KNeighborsClassifierCV as KNeighborsClassifierCV

__version__: str
