"""libgnnrun, through ctypes. The layouts here are the released ones, so they may only grow."""

import ctypes as c
from pathlib import Path

import numpy as np
from harness import GNNRUN, ON

LIBRARY = c.CDLL(str(Path(GNNRUN).with_name("libgnnrun.so")))
USAGE, MEMORY, FILE, DATA, SCRIPT, NUMERIC, UNAVAILABLE, STOPPED = range(1, 9)
TYPES = {"z": c.c_size_t, "p": c.c_void_p, "l": c.c_int64, "i": c.c_int, "d": c.c_double}
TYPES |= {"s": c.c_char_p, "m": c.c_char * 2048, "n": c.c_char * 16, "a": c.c_int64 * 8}
TYPES |= {"v": c.c_double * 9}


def address(value):
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    if isinstance(value, c.Structure | c.Array):
        return c.addressof(value)
    return c.cast(value, c.c_void_p).value


class Struct(c.Structure):
    def __init__(self, **given):
        self.kept, kinds = given, dict(self._fields_)
        if "size" in kinds:
            self.size = c.sizeof(self)
        for name, value in given.items():
            if kinds[name] is c.c_char_p and value is not None:
                value = str(value).encode()
            setattr(self, name, address(value) if kinds[name] is c.c_void_p else value)


def struct(layout):
    fields = [(name, TYPES[kind]) for kind, name in (word.split(":") for word in layout.split())]
    return type("Struct", (Struct,), {"_fields_": fields})


Error = struct("i:status m:message")
Value = struct("i:kind d:number s:string p:list z:count")
Function = struct("s:name p:call")
Host = struct(
    "z:size p:user p:allocate p:release p:write_text z:memory_limit d:script_seconds p:functions"
)
Matrix = struct("p:data l:rows l:width l:row_stride l:column_stride i:type i:on_device")
Buffer = struct("p:data l:capacity l:row_stride i:type i:on_device l:rows l:width")
Graph = struct(
    "z:size l:nodes l:edges i:id_bits p:senders p:receivers p:starts l:id_stride p:batch l:graphs "
    "i:on_device p:edge_types p:edge_weights l:pairs p:pair_senders p:pair_receivers "
    "p:nodes_by_type p:edges_by_relation p:pair_types"
)
EdgeList = struct("l:edges p:senders p:receivers p:weights")
DatasetArrays = struct(
    "z:size p:graph p:features p:edge_features i:per_graph p:labels p:targets p:roles"
)
Compute = struct("z:size i:threads s:device s:dtype s:kernels s:skip_passes s:plan")
ModelOptions = struct(
    "z:size s:script s:script_text s:weights p:weights_data z:weights_bytes l:seed p:arguments "
    "l:features l:edge_features l:classes l:relations l:nodes i:weighted i:gradients "
    "p:compute p:host"
)
Info = struct(
    "z:size l:features l:edge_features l:relations l:nodes i:output_rows l:output_width i:type "
    "l:parameter_names l:node_types l:output_type"
)
Parameter = struct("z:size s:name i:is_trained i:rank a:shape l:rows l:width")
RunOptions = struct(
    "z:size l:epochs l:seed l:split_seed i:runs i:folds i:explain i:profile s:load s:save s:output "
    "p:arguments p:compute p:write_text p:user s:report s:checkpoint l:checkpoint_every s:resume "
    "p:show_epoch p:should_stop p:note_file p:host l:weights_only l:partial s:output_layer s:log "
    "s:script_text"
)
Item = struct("s:name p:data z:bytes s:type l:rank p:shape")
Epoch = struct("z:size l:run l:runs l:epoch l:epochs d:loss d:val_loss d:val_metric s:metric")
Result = struct("z:size l:runs l:parameters d:loss d:epoch_ms d:val_accuracy d:test_accuracy")
PredictOptions = struct("z:size s:output l:top p:compute p:host s:output_layer s:pairs")
PredictResult = struct("z:size l:rows l:new_ids")
ShellOptions = struct("z:size p:compute s:shipped_folder p:locate p:user p:host")
ContextOptions = struct("z:size i:threads z:memory_limit p:stream")
RunArrays = struct(
    "z:size p:features p:edge_features p:output p:feature_gradient p:edge_feature_gradient "
    "p:output_weights"
)
Atoms = struct("z:size l:count p:elements p:positions p:cell i:a i:b i:c d:skin")
Forces = struct("z:size p:forces d:energy v:virial l:edges")
SamplerOptions = struct(
    "z:size i:id_bits i:layers p:fanouts i:per_relation i:replace s:by p:fill l:threads"
)
Sample = struct(
    "z:size l:layers l:nodes l:edges p:nodes_within p:edges_within p:node_ids p:hops p:node_types "
    "p:starts p:senders p:edge_ids p:edge_types p:scales"
)
WriteText = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)


class Failure(Exception):
    pass


def call(name, *arguments):
    def passed(value):
        if isinstance(value, c.Structure):
            return c.byref(value)
        return value.encode() if isinstance(value, str) else value

    error = Error()
    status = getattr(LIBRARY, "gnn_" + name)(*map(passed, arguments), c.byref(error))
    assert status == error.status and bool(status) == bool(error.message)
    if status:
        raise Failure(status, error.message.decode())


def refused(status, cause, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Failure as failure:
        assert failure.args[0] == status and cause in failure.args[1], failure.args
    else:
        raise AssertionError(f"it was not refused with {cause!r}")


class Handle(c.c_void_p):
    def __init__(self, kind, opener, *arguments):
        self.closer, self.kept = getattr(LIBRARY, f"gnn_{kind}_close"), arguments
        call(f"{kind}_{opener}", *arguments, c.byref(self))

    def close(self):
        self.closer(self)
        self.value = None

    __del__ = close


def matrix(array, **changes):
    if array is None or isinstance(array, Matrix):
        return array
    array = array.reshape(len(array), 1) if array.ndim == 1 else array
    steps = [stride // array.itemsize for stride in array.strides]
    fields = {"data": array, "rows": len(array), "width": array.shape[1]}
    fields |= {"row_stride": steps[0], "column_stride": steps[1], "type": array.itemsize == 8}
    return Matrix(**fields | changes)


def buffer(array, **changes):
    return Buffer(**{"data": array, "capacity": array.size, "type": array.itemsize == 8} | changes)


def graph_of(data, **changes):
    """From arrays that are named as in an .npz."""
    edges = np.ascontiguousarray(data["edge_index"], np.int64)
    nodes = len(data["x"]) if "x" in data else int(data["num_nodes"])
    fields = {"nodes": nodes, "edges": edges.shape[1], "id_bits": 64}
    fields |= {"senders": edges[0], "receivers": edges[1]}
    for field, name in (("batch", "batch"), ("edge_types", "edge_type")):
        fields[field] = data[name].astype(np.int64) if name in data else None
    return Graph(**fields | {"edge_weights": matrix(data.get("edge_weight"))} | changes)


def strings(*texts):
    return (c.c_char_p * (len(texts) + 1))(*(text.encode() for text in texts))


class Model(Handle):
    """A text without `gnn.model` lists layers."""

    def __init__(self, text=None, dtype=None, plan=None, **options):
        if text:
            options["script_text"] = (
                text if "gnn.model" in text else f"return gnn.model {{ {text} }}"
            )
        compute = Compute(device=ON[1], dtype=dtype, plan=plan, threads=2)
        super().__init__("model", "load_with", ModelOptions(compute=compute, **options))
        self.info = Info()
        call("model_describe", self, self.info)

    def parameters(self):
        found = {}
        for index in range(self.info.parameter_names):
            call("model_parameter", self, c.c_int64(index), parameter := Parameter())
            values = np.empty(parameter.shape[: parameter.rank], np.float32)
            call("model_read_parameter", self, parameter.name, buffer(values))
            found[parameter.name.decode()] = values
        return found

    def train(self, dataset, epochs=-1, **options):
        call("model_train", self, dataset, RunOptions(epochs=epochs, **options), result := Result())
        return result

    def predict(self, data, **changes):
        context = Context(self)
        context.set_graph(graph_of(data, **changes))
        return context.run(data.get("x"), data.get("edge_attr"))[0]


class Context(Handle):
    def __init__(self, model, **options):
        super().__init__("context", "open", model, ContextOptions(**options))
        self.dtype = np.float64 if model.info.type else np.float32

    def set_graph(self, graph):
        call("context_set_graph", self, graph)

    def run(self, x, edges=None, wanted=("output",), weights=None):
        rooms = [np.full(1 << 16, np.nan, self.dtype) for _ in wanted]
        buffers = dict(zip(wanted, map(buffer, rooms), strict=True))
        inputs = {"features": x, "edge_features": edges, "output_weights": weights}
        inputs = {name: matrix(array) for name, array in inputs.items()}
        call("context_run_with", self, RunArrays(**inputs, **buffers))
        shapes = [(b.rows, b.width) for b in buffers.values()]
        assert all(
            np.isnan(room[r * w :]).all() for room, (r, w) in zip(rooms, shapes, strict=True)
        )
        return [room[: r * w].reshape(r, w) for room, (r, w) in zip(rooms, shapes, strict=True)]


def dataset_of(data, **changes):
    fields = {"graph": graph_of(data), "features": matrix(data.get("x"))}
    fields |= {"edge_features": matrix(data.get("edge_attr")), "per_graph": "batch" in data}
    is_whole = data["y"].dtype.kind == "i"
    fields |= {"labels": data["y"].astype(np.int64)} if is_whole else {"targets": matrix(data["y"])}
    return Handle("dataset", "create", DatasetArrays(**fields | changes), None)
