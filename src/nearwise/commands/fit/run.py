"""Learning from labelled data, and opening a saved model."""

from pathlib import Path

from nearwise.commands.fit.options import FitOptions
from nearwise.commands.predict.run import Fitted
from nearwise.commands.source import is_model_file, learn, paths_of, training_data
from nearwise.errors import InputError
from nearwise.files import PathLike, check_output, reading, tracking
from nearwise.models.predictor import Predictor
from nearwise.runtime.process import running


@FitOptions.documents
@tracking()
def fit(data: object, labels: object = None, **keywords: object) -> Fitted:
    """Learn from labelled `data`: a path, a frame, an array with its `labels`, or a list of paths to pool."""
    options = FitOptions.parse({"labels": labels, **keywords})
    output = options.output
    for path in paths_of(data):
        reading(path)
        if is_model_file(path):
            raise InputError(f"{path} is a saved model. Fit on labelled data.")
    if output is not None:
        check_output(output)
        target = Path(output).expanduser()
        if target.is_file() and target.stat().st_size and not is_model_file(output):
            raise InputError(f"{output} exists and is not a model. Give another name, such as model.nw.")
    with running(options.threads, options.device):
        predictor = learn(training_data(data, options), options)
    if output is not None:
        predictor.save(output)
    return Fitted(predictor)


def load(path: PathLike, *, verify: bool = True) -> Fitted:
    """Open the model file at `path`. Without `verify`, arrays over 256 MiB are not checked."""
    return Fitted(Predictor.load(path, verify=verify))
