# The public names. `__init__.py` reads this list, and imports each name on first use.
from .commands.cluster.run import cluster as cluster
from .commands.compare.run import compare as compare
from .commands.describe.run import describe as describe
from .commands.explain.run import explain as explain
from .commands.fit.run import fit as fit
from .commands.fit.run import load as load
from .commands.predict.run import predict as predict
from .commands.rank.run import rank as rank
from .commands.read.run import read as read
from .commands.study.run import study as study
from .errors import InputError as InputError
from .estimators.classifier import KNeighborsClassifier as KNeighborsClassifier
from .estimators.neighbours import NearestNeighbors as NearestNeighbors
from .estimators.shape import ShapeClassifier as ShapeClassifier
from .estimators.shape import ShapeFeatures as ShapeFeatures
from .estimators.validated import KNeighborsClassifierCV as KNeighborsClassifierCV

__version__: str
