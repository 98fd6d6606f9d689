"""Any Processing algorithm or graphical model as the model of a Monte Carlo job."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis import core as qgis
from qgis.PyQt.QtCore import Qt, QThread

from ...core.errors import ScorpanError, listing
from ...core.uncertainty.montecarlo import Model, Outcome
from ...core.uncertainty.montecarlo import Run as ModelRun
from ...core.workflows.montecarlo.run_files import read_outcome, write_variable
from .inputs import is_null
from .run import Run

_RASTER_INPUTS, _NUMBER_INPUTS = ("raster", "layer", "multilayer"), ("number", "distance", "scale")
_RESULTS = ("outputRaster", "outputNumber")


def repeated_model(run: Run, names: Sequence[str]) -> Model:
    algorithm = _load(run)
    fixed = {_input(algorithm, key).name(): value for key, value in run["PARAMETERS"]}
    wiring = _wiring(algorithm, run["INPUTS"], names, fixed)
    repeated = _Repeated(run, algorithm, wiring, fixed, _result(algorithm, run["RESULT"].strip()))
    used = tuple(name for name in names if any(name in some for some in wiring.values()))
    kind = "model" if run["MODEL_FILE"] else "algorithm"
    # QGIS objects belong to the thread that made them.
    return Model(repeated, used, f"the {kind} {algorithm.displayName()}", stays=True)


class _Feedback(qgis.QgsProcessingFeedback):
    """Keeps the errors, and spares the log the news of every run."""

    def __init__(self) -> None:
        super().__init__(False)
        self.errors: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:  # noqa: N803
        self.errors.append(error.strip())


class _Repeated:
    def __init__(
        self,
        run: Run,
        algorithm: qgis.QgsProcessingAlgorithm,
        wiring: Mapping[str, Sequence[str]],
        fixed: Mapping[str, Any],
        result: str,
    ) -> None:
        self._run, self._algorithm = run, algorithm
        self._wiring, self._fixed, self._result = wiring, fixed, result
        self._scratch = run.job.scratch()
        self._temporary = Path(qgis.QgsProcessingUtils.tempFolder())
        self._older = set(self._temporary.iterdir())

    def __call__(self, draw: ModelRun) -> Outcome:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        # A model skips the steps that a context has seen, so each run needs a new one.
        context, feedback = qgis.QgsProcessingContext(), _Feedback()
        context.copyThreadSafeSettings(self._run.context)
        direct = Qt.ConnectionType.DirectConnection
        self._run.feedback.canceled.connect(feedback.cancel, type=direct)
        feedback.progressChanged.connect(lambda _: self._run.job.feedback.pulse(), type=direct)
        results: dict[str, Any] = {}
        try:
            parameters = self._parameters(draw, folder)
            # The check opens the rasters, which differ between runs only in their values.
            if draw.number == 1 or any(not value.ndim for value in draw.values.values()):
                self._check(parameters, context)
            results = self._execute(parameters, context, feedback)
            return self._outcome(draw, results.get(self._result), feedback)
        finally:
            self._run.feedback.canceled.disconnect(feedback.cancel)
            context.temporaryLayerStore().removeAllMapLayers()
            self._remove_intermediates(results)
            shutil.rmtree(folder, ignore_errors=True)

    def _parameters(self, draw: ModelRun, folder: Path) -> dict[str, Any]:
        # QGIS 3.22 would refuse some inputs that are left out, although they have defaults.
        parameters = {one.name(): one.defaultValue() for one in _inputs(self._algorithm)}
        parameters = {key: value for key, value in parameters.items() if not is_null(value)}
        parameters |= {key: self._layer_or(value) for key, value in self._fixed.items()}
        for place, (key, names) in enumerate(self._wiring.items()):
            definition = self._algorithm.parameterDefinition(key)
            if definition.type() in _RASTER_INPUTS:
                files = [folder / f"in{place}" / f"{name}.tif" for name in names]
                paths = [str(write_variable(draw, *pair)) for pair in zip(names, files)]
                parameters[key] = paths if definition.type() == "multilayer" else paths[0]
            elif draw.values[names[0]].ndim:
                raise ScorpanError(f"'{names[0]}' is a map, but the input {key} takes a number.")
            else:
                parameters[key] = float(draw.values[names[0]])
        for place, definition in enumerate(self._algorithm.destinationParameterDefinitions()):
            if definition.name() == self._result or not _is_optional(definition):
                suffix = "tif" if definition.type() == "rasterDestination" else ""
                name = f"out{place}.{suffix or definition.defaultFileExtension()}"
                parameters[definition.name()] = str(folder / name)
        return parameters

    def _layer_or(self, value: Any) -> Any:
        """A run's own context would not find a layer that an earlier step has left in ours."""
        return self._run.context.getMapLayer(value) or value if isinstance(value, str) else value

    def _check(self, parameters: dict[str, Any], context: Any) -> None:
        is_valid, message = self._algorithm.checkParameterValues(parameters, context)
        if not is_valid:
            raise ScorpanError(f"{message.rstrip('.')}. Set it in INPUTS or PARAMETERS.")

    def _execute(self, parameters: dict[str, Any], context: Any, feedback: _Feedback) -> Any:
        try:
            results, succeeded = self._algorithm.run(parameters, context, feedback, {}, False)
        except qgis.QgsProcessingException as error:
            results, succeeded = {}, False
            feedback.errors.append(str(error))
        self._run.job.check()
        if not succeeded:
            raise ScorpanError(_cause(feedback))
        return results

    def _outcome(self, draw: ModelRun, value: Any, feedback: _Feedback) -> Outcome:
        if self._algorithm.outputDefinition(self._result).type() == "outputNumber":
            number = value if isinstance(value, (int, float)) else float("nan")
            return Outcome(Outcome.of(number, None).values, labels=(self._result,))
        if not (isinstance(value, str) and Path(value).is_file()):
            raise ScorpanError(f"the output {self._result} was not written. {_cause(feedback)}")
        return read_outcome(draw, value, self._run["BAND"])

    def _remove_intermediates(self, results: Mapping[str, Any]) -> None:
        """Only what this run's steps name, as other tasks share QGIS's temporary folder."""
        for text in _texts(results.get("CHILD_RESULTS")):
            path = Path(text.partition("|")[0])
            if self._temporary in path.parents:
                top = self._temporary / path.relative_to(self._temporary).parts[0]
                if top not in self._older:
                    shutil.rmtree(top, ignore_errors=True)


def _load(run: Run) -> qgis.QgsProcessingAlgorithm:
    if path := run["MODEL_FILE"]:
        model = qgis.QgsProcessingModelAlgorithm()
        if not model.fromFile(path) or not model.childAlgorithms():
            raise ScorpanError(f"{path} is not a graphical model (.model3) that QGIS can read.")
        can_run, reason = model.canExecute()
        if not can_run:
            raise ScorpanError(f"The model {Path(path).name} cannot be run. {reason}")
        algorithm = model.create()
    else:
        name = run["ALGORITHM"].strip()
        algorithm = qgis.QgsApplication.processingRegistry().createAlgorithmById(name)
        if algorithm is None:
            raise ScorpanError(
                f"QGIS has no algorithm '{name}'. Give its id, such as native:slope, which its "
                "tooltip in the toolbox shows."
            )
    in_background = QThread.currentThread() != qgis.QgsApplication.instance().thread()
    if in_background and (unsafe := list(_main_thread_steps(algorithm))):
        raise ScorpanError(
            f"{listing(unsafe)} cannot run in the background. Take it out of the model, or "
            "run this from qgis_process or the Python console."
        )
    return algorithm


def _main_thread_steps(algorithm: qgis.QgsProcessingAlgorithm) -> Iterator[str]:
    """QGIS 3.22 flags every model, so its steps are asked instead."""
    if isinstance(algorithm, qgis.QgsProcessingModelAlgorithm):
        for child in algorithm.childAlgorithms().values():
            if child.isActive():
                yield from _main_thread_steps(child.algorithm())
    elif algorithm.flags() & qgis.QgsProcessingAlgorithm.Flag.FlagNoThreading:
        yield algorithm.displayName()


def _inputs(algorithm: qgis.QgsProcessingAlgorithm) -> list[Any]:
    hidden = qgis.QgsProcessingParameterDefinition.Flag.FlagHidden
    definitions = algorithm.parameterDefinitions()
    return [one for one in definitions if not (one.isDestination() or one.flags() & hidden)]


def _input(algorithm: qgis.QgsProcessingAlgorithm, key: object) -> Any:
    for definition in _inputs(algorithm):
        if _is_called(definition, str(key)):
            return definition
    known = listing((one.name() for one in _inputs(algorithm)), 30)
    raise ScorpanError(f"{algorithm.displayName()} has no input '{key}'. Its inputs are {known}.")


def _wiring(
    algorithm: qgis.QgsProcessingAlgorithm,
    rows: Sequence[Sequence[Any]],
    names: Sequence[str],
    fixed: Mapping[str, Any],
) -> dict[str, list[str]]:
    """The variables for each input: as told, else by name, else the last for the last raster."""
    wiring: dict[str, list[str]] = {}
    for key, name in rows:
        definition, name = _input(algorithm, key), str(name).strip()
        if name not in names:
            raise ScorpanError(
                f"INPUTS names '{name}', but the variables are {listing(names)}. Values that are "
                "certain go in PARAMETERS."
            )
        is_taken = definition.name() in wiring and definition.type() != "multilayer"
        if is_taken or definition.type() not in (*_RASTER_INPUTS, *_NUMBER_INPUTS):
            raise ScorpanError(
                f"The input {key} cannot take '{name}': it must be a free raster or number."
            )
        wiring.setdefault(definition.name(), []).append(name)
    free = [one for one in _inputs(algorithm) if one.name() not in (*fixed, *wiring)]
    for name in _unwired(names, wiring):
        for one in free:
            if _is_called(one, name) and one.type() in (*_RASTER_INPUTS, *_NUMBER_INPUTS):
                wiring[one.name()] = [name]
    rasters = [one.name() for one in free if one.type() in _RASTER_INPUTS and not _is_optional(one)]
    rasters = [key for key in rasters if key not in wiring]
    if len(left := _unwired(names, wiring)) == len(rasters) == 1:
        wiring[rasters[0]] = left
    if not wiring:
        raise ScorpanError(
            f"Set INPUTS to say which inputs of {algorithm.displayName()} "
            f"({listing((one.name() for one in free), 30)}) take the variables ({listing(names)})."
        )
    return wiring


def _unwired(names: Sequence[str], wiring: Mapping[str, Sequence[str]]) -> list[str]:
    return [name for name in names if not any(name in some for some in wiring.values())]


def _result(algorithm: qgis.QgsProcessingAlgorithm, wanted: str) -> str:
    """The output that was named, else the only raster, else the only number."""
    outputs = [one for one in algorithm.outputDefinitions() if one.type() in _RESULTS]
    if wanted:
        found = [one for one in outputs if _is_called(one, wanted)]
    else:
        found = [one for one in outputs if one.type() == _RESULTS[0]] or outputs
    if len(found) != 1:
        known = listing((one.name() for one in outputs), 30) or "it has none"
        raise ScorpanError(
            f"Set RESULT to one of the raster or number outputs of {algorithm.displayName()}: "
            f"{known}."
        )
    return found[0].name()


def _is_called(definition: Any, text: str) -> bool:
    """A model names its outputs step:name."""
    name = definition.name()
    spellings = (name, name.rpartition(":")[2], definition.description())
    return text.strip().casefold() in map(str.casefold, spellings)


def _is_optional(definition: Any) -> bool:
    return bool(definition.flags() & qgis.QgsProcessingParameterDefinition.Flag.FlagOptional)


def _cause(feedback: _Feedback) -> str:
    return " ".join(dict.fromkeys(feedback.errors[-5:])) or "It gave no reason."


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
