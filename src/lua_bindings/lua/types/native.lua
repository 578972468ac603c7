---@meta native
-- What the C bindings offer. This file is for the type checker, and is not embedded.

---@alias Value integer a node of the session's program
---@alias Reducer "sum"|"max"|"min"

---@class RunOptions
---@field script string nil for a model that no script made
---@field epochs integer?
---@field seed integer
---@field split_seed integer
---@field runs integer
---@field folds integer 0 for none
---@field explain boolean
---@field profile boolean
---@field load string?
---@field save string?
---@field output string?
---@field report string?
---@field checkpoint string?
---@field checkpoint_every integer?
---@field resume string?
---@field quiet boolean?
---@field arguments string[]

---@class NodeType
---@field number integer counted from 0
---@field name string nil in a dataset without types
---@field nodes integer
---@field features integer
---@field fault string? why it has no features

---@class EdgeSet
---@field name string nil in a dataset without types
---@field senders integer a node type's number
---@field receivers integer
---@field edges integer
---@field features integer
---@field fault string? why its edge_attr was left out

---Numbers in the user's order.
---@class Table
---@field size fun(self: Table): rows: integer, width: integer
---@field number fun(self: Table, position: integer): number
---@field is_like fun(self: Table, other: Table): boolean whether their rows are of one kind, and as wide

---@class DatasetFacts
---@field name string
---@field split_note string?
---@field notes string a line for each
---@field splits integer that are stored
---@field split_name string? of the one in use
---@field unused string?
---@field made_up string? what is random, and not from the file
---@field targets "none"|"integer"|"whole_float"|"real"|"multi_label"
---@field nodes integer
---@field edges integer
---@field is_typed boolean
---@field types NodeType[]
---@field edge_sets EdgeSet[]
---@field target_type integer
---@field relations integer
---@field edge_type_fault string?
---@field graphs integer
---@field classes integer
---@field target_width integer
---@field unlabelled integer examples whose class is negative
---@field has_class_zero boolean
---@field masks_overlap boolean
---@field is_set boolean
---@field per_graph boolean
---@field has_split boolean
---@field may_be_weighted boolean? in an outline, which stands for any graph
---@field weighted boolean
---@field symmetric boolean
---@field has_infinite_features boolean
---@field class_names string[] empty where the classes are numbers

---@class DatasetBox

---@class Grid: { [integer]: integer } counts, row after row
---@field rows integer
---@field columns integer

---@class Portrait
---@field own Grid
---@field reordered Grid
---@field condensed Grid
---@field order_in_use string?
---@field condensed_columns integer
---@field naive_tiles integer
---@field own_tiles integer
---@field reordered_tiles integer

---@class Scatter: { [integer]: { x: number, y: number, label: integer? } }
---@field x_share number of the variance
---@field y_share number
---@field rows integer that the points were drawn from
---@field width integer

---@class StepTime
---@field site string
---@field text string
---@field width integer
---@field is_fused boolean
---@field ms number
---@field gb_per_s number
---@field gflop_per_s number

---@class StageTimes: { [integer]: StepTime }
---@field title string
---@field ms number
---@field runs integer

---@alias Paths { save: string?, output: string?, report: string?, checkpoint: string?, script: string?, load: string? }

---@class CompileRequest
---@field output Value?
---@field results Value[]?
---@field shares_parameters boolean
---@field loss Value?
---@field updates Value[]
---@field adaptive boolean Adam, and not SGD
---@field batch_size integer 0 for the whole dataset
---@field evaluates_often boolean?
---@field profiling boolean
---@field settings string such as "tiling=on,tile=16x8"

---@class Evaluation
---@field loss number
---@field mean number the accuracy, or the mean absolute error
---@field metric number the task's

---@alias Rearrangement "slice"|"reshape"|"transpose"|"repeat"|"fold"

---Gives a text, the width, the kind of rows, whether it learns, the height and the node type.
---@alias Describe fun(self: Session, x: Value): string, integer, string?, boolean, integer, integer

---@class Session
---@field set_site fun(self: Session, site: string)
---@field describe Describe
---@field size fun(self: Session, x: Value): height: integer, width: integer, has_rows: boolean
---@field edges_of fun(self: Session, x: Value): Edges? nil unless it has edge rows
---@field winners fun(self: Session, extreme: Value, of_senders: boolean): Value
---@field gradient fun(self: Session, y: Value, x: Value): Value
---@field examples fun(self: Session, input: "targets"|"known"|"classes"|"roles"): Value
---@field parameter fun(self: Session, index: integer): Value
---@field features fun(self: Session, node_type: integer): Value
---@field constant fun(self: Session, number: number): Value
---@field row_count fun(self: Session, x: Value): Value
---@field apply fun(self: Session, op: string, x: Value, y: Value?, attribute: number?): Value
---@field rearrange fun(self: Session, op: Rearrangement, x: Value, width: integer?, number: integer?): Value
---@field node_rows fun(self: Session, matrix: Value, node_type: integer): Value
---@field edge_features fun(self: Session, edges: Edges): Value
---@field softmax fun(self: Session, method: string, x: Value, by_sender: boolean, edges: Edges): Value
---@field gather fun(self: Session, method: string, x: Value, at_sender: boolean, edges: Edges): Value
---@field reduce fun(self: Session, method: string, x: Value, op: Reducer, edges: Edges): Value
---@field pool fun(self: Session, method: string, x: Value, op: Reducer): Value
---@field graph_input fun(self: Session, degree_or_norm: string, edges: Edges): Value
---@field graph_sizes fun(self: Session, node_rows: Value): Value
---@field add_parameter fun(s: Session, name: string, kind: string, shape: integer[], init: string, n: number): integer
---@field add_name fun(self: Session, parameter: integer, name: string)
---@field assign fun(self: Session, buffer: Value, x: Value): Value
---@field set_loss fun(self: Session, loss: string, metric: "mean"|"roc_auc"|"f1"|"macro_f1")
---@field loss fun(self: Session, output: Value): Value
---@field compile fun(self: Session, request: CompileRequest): weights: integer
---@field set_optimizer fun(self: Session, optimizer: Optimizer)
---@field split fun(self: Session, fold: integer?, folds: integer?, seed: integer?): integer, integer, integer
---@field reset fun(self: Session, seed: integer)
---@field train_epoch fun(self: Session, epoch: integer, rate: number): loss: number
---@field evaluate fun(self: Session, test: boolean): val: Evaluation, test: Evaluation, nan: integer?
---@field remember fun(self: Session, best: "epoch"|"run")
---@field recall fun(self: Session, best: "epoch"|"run")
---@field not_finite fun(self: Session): name: string?
---@field explain fun(self: Session): string
---@field profile fun(self: Session): string
---@field set_seed fun(self: Session, seed: integer)
---@field get_parameter fun(self: Session, index: integer): Table
---@field match_weights fun(self: Session, path: string): renamed: string?
---@field write_files fun(self: Session, paths: Paths|RunOptions, report: string?)
---@field write_checkpoint fun(self: Session, path: string, standing: string)
---@field describe_run fun(self: Session): data: integer, kernels: string
---@field read_checkpoint fun(self: Session, path: string): standing: string
---@field confusion fun(self: Session, part: string, side: integer): integer[]
---@field predictions fun(self: Session, part: string): Scatter
---@field components fun(self: Session): Scatter of a step's first result
---@field portrait fun(self: Session): Portrait
---@field step_times fun(self: Session): StageTimes[]
---@field close fun(self: Session)
---@field list_graphs fun(self: Session, part: string, shuffled_for_epoch: integer): integer[]
---@field select fun(self: Session, part: string, graphs: integer[]?)
---@field add_argument fun(self: Session, position: integer, like: Table): Value
---@field send fun(self: Session, argument: Value, numbers: Table)
---@field run_step fun(self: Session, rate: number)
---@field result fun(self: Session, position: integer): Table

---@class Limits
---@field width integer
---@field axes integer
---@field arguments integer
---@field exact_ids integer
---@field tiniest number
---@field dtype string
---@field is_guest boolean in another program's Lua state

---@class Native
---@field options RunOptions
---@field dataset DatasetFacts
---@field stored_shape fun(name: string): integer[] that the file to load gives the parameter; or empty
---@field read_text fun(path: string): string?
---@field outline fun(features: integer, edge_features: integer): DatasetBox without nodes
---@field argument_like fun(session: Session, value: Value): Value the first argument, with that value's type
---@field adopt fun(session: Session, changes: table) makes the state a model's
---@field offer_parameters fun() the model's, in place of a file of weights
---@field take_parameters fun(trained: Session) into the model
---@field host_functions table<string, function>
---@field check_files fun(paths: Paths|RunOptions)
---@field read_weights fun(path: string?) for sessions to match
---@field open_dataset fun(name: string, changes: DataOptions): DatasetBox
---@field change_dataset fun(original: DatasetBox, changes: DataOptions): DatasetBox
---@field use_dataset fun(box: DatasetBox) for new sessions
---@field dataset_facts fun(box: DatasetBox): DatasetFacts
---@field dataset_features fun(box: DatasetBox): Table
---@field dataset_targets fun(box: DatasetBox): Table
---@field plan_rules Rules
---@field limits Limits
---@field session fun(lender: Session?, number: integer?): Session
---@field table fun(numbers: number[], width: integer): Table
---@field fail fun(status: "usage"|"file"|"data"|"numeric"|"stopped", message: string)
---@field write fun(kind: "progress"|"report", text: string)
---@field caller fun(boundary: function?): Site? the innermost line of a script on the stack, within `boundary`
---@field site_of_function fun(f: function): Site? nil unless it is a script's
---@field clock fun(): number
---@field page fun(name: string): string of the manual
---@field note_file fun(path: string)
---@field show_epoch fun(trial: integer, trials: integer, epoch: integer, epochs: integer, ...: any): was_shown: boolean
---@field should_stop fun(): "stop"|"abandon"|nil
---@field confined fun(handler: function, f: function, ...): ... calls f within the limit, until a stop is wanted
---@field limited fun(handler: function, f: function, ...): ... only within the limit
---@field stoppable fun(handler: function, f: function, ...): ... only until a stop is wanted
---@field unguarded fun(handler: nil, f: function, ...): ... for code that asks should_stop itself
local native = {}

---Wraps a function in a C one. A script that tail-calls it then keeps its frame, and so its line.
---@generic F: function
---@param f F
---@return F
function native.public(f) end

return native
