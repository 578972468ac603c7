---@meta gnn
-- What a gnnrun script may use, for the Lua language server. help() at the prompt has the formulas and defaults.

---@alias gnn.Aggregate "sum"|"mean"|"max"|"min"
---@alias gnn.Norm "sym"|"both"|"right"|"left"|"none"
---@alias gnn.Init number|"glorot"|"zeros"|"ones"|"counter"|{ uniform: number?, normal: number? }
---@alias gnn.Layer fun(g: gnn.Graph, x: gnn.Tensor, ...: any): gnn.Tensor
---@alias gnn.Schedule fun(epoch: integer, epochs: integer): number
---@alias gnn.Messages gnn.Tensor|gnn.Tensor[] edge rows, or those of several relations
---@alias gnn.Argmax { node: gnn.Tensor, edge: gnn.Tensor, relation: gnn.Tensor?, node_type: gnn.Tensor? }
---@alias gnn.Names string|integer|(string|integer)[]
---@alias gnn.Part "train"|"val"|"test"

---Rows of nodes, edges or graphs, or a weight. On a typed graph, a layer gets a table of them by node type.
---@class gnn.Tensor
---@field shape integer[]
---@field width integer
---@field relu fun(self: gnn.Tensor): gnn.Tensor
---@field gelu fun(self: gnn.Tensor): gnn.Tensor
---@field silu fun(self: gnn.Tensor): gnn.Tensor
---@field sigmoid fun(self: gnn.Tensor): gnn.Tensor
---@field tanh fun(self: gnn.Tensor): gnn.Tensor
---@field log_softmax fun(self: gnn.Tensor): gnn.Tensor
---@field exp fun(self: gnn.Tensor): gnn.Tensor
---@field log fun(self: gnn.Tensor): gnn.Tensor
---@field sqrt fun(self: gnn.Tensor): gnn.Tensor
---@field abs fun(self: gnn.Tensor): gnn.Tensor
---@field detach fun(self: gnn.Tensor): gnn.Tensor
---@field sum fun(self: gnn.Tensor): gnn.Tensor
---@field mean fun(self: gnn.Tensor): gnn.Tensor
---@field sum_heads fun(self: gnn.Tensor): gnn.Tensor
---@field mean_heads fun(self: gnn.Tensor): gnn.Tensor
---@field sum_rows fun(self: gnn.Tensor): gnn.Tensor
---@field mean_rows fun(self: gnn.Tensor): gnn.Tensor
---@field row_count fun(self: gnn.Tensor): gnn.Tensor
---@field flatten fun(self: gnn.Tensor): gnn.Tensor
---@field transpose fun(self: gnn.Tensor): gnn.Tensor
---@field leaky_relu fun(self: gnn.Tensor, slope: number?): gnn.Tensor
---@field elu fun(self: gnn.Tensor, alpha: number?): gnn.Tensor
---@field dropout fun(self: gnn.Tensor, rate: number?): gnn.Tensor
---@field clamp_min fun(self: gnn.Tensor, least: number): gnn.Tensor
---@field linear fun(self: gnn.Tensor, weight: gnn.Tensor, bias: gnn.Tensor?): gnn.Tensor
---@field dot fun(self: gnn.Tensor, y: gnn.Tensor): gnn.Tensor
---@field maximum fun(self: gnn.Tensor, y: gnn.Tensor|number): gnn.Tensor
---@field concat fun(self: gnn.Tensor, ...: gnn.Tensor): gnn.Tensor
---@field slice fun(self: gnn.Tensor, first: integer, count: integer): gnn.Tensor
---@field heads fun(self: gnn.Tensor, count: integer): gnn.Tensor
---@field reshape fun(self: gnn.Tensor, shape: integer[]): gnn.Tensor
---@field [string] gnn.Tensor
---@operator add(gnn.Tensor|number): gnn.Tensor
---@operator sub(gnn.Tensor|number): gnn.Tensor
---@operator mul(gnn.Tensor|number): gnn.Tensor
---@operator div(gnn.Tensor|number): gnn.Tensor
---@operator pow(number): gnn.Tensor
---@operator unm: gnn.Tensor

---@class gnn.Graph
---@field nodes integer
---@field relations integer
---@field types string[]
---@field target_type string?
---@field name string?
---@field senders string?
---@field receivers string?
---@field weighted boolean
---@field training boolean
---@field src fun(self: gnn.Graph, x: gnn.Tensor): gnn.Tensor
---@field dst fun(self: gnn.Graph, x: gnn.Tensor): gnn.Tensor
---@field sum fun(self: gnn.Graph, messages: gnn.Messages): gnn.Tensor
---@field mean fun(self: gnn.Graph, messages: gnn.Messages): gnn.Tensor
---@field max fun(self: gnn.Graph, messages: gnn.Messages): gnn.Tensor
---@field min fun(self: gnn.Graph, messages: gnn.Messages): gnn.Tensor
---@field argmax fun(self: gnn.Graph, messages: gnn.Messages): gnn.Argmax
---@field argmin fun(self: gnn.Graph, messages: gnn.Messages): gnn.Argmax
---@field softmax fun(self: gnn.Graph, scores: gnn.Tensor, by: "receiver"|"sender"|nil): gnn.Tensor
---@field pool fun(self: gnn.Graph, x: gnn.Tensor, aggregate: gnn.Aggregate?): gnn.Tensor
---@field with_self_loops fun(self: gnn.Graph, weight: number?): gnn.Graph
---@field reverse fun(self: gnn.Graph): gnn.Graph
---@field has fun(self: gnn.Graph, what: "features"|"edge_features"|"edge_types"|"graph_targets"): boolean
---@field relation fun(self: gnn.Graph, relation: integer|string): gnn.Graph
---@field pairs fun(self: gnn.Graph): gnn.Graph
---@field type fun(self: gnn.Graph, name: string): gnn.Graph
---@field weights fun(self: gnn.Graph): gnn.Tensor
---@field degree fun(self: gnn.Graph): gnn.Tensor
---@field edge_features fun(self: gnn.Graph): gnn.Tensor
---@field norm fun(self: gnn.Graph, kind: gnn.Norm?): gnn.Tensor
---@field node_rows fun(self: gnn.Graph, weight: gnn.Tensor): gnn.Tensor

---@class gnn.Scope
---@field weight fun(self: gnn.Scope, name: string, shape: integer[], init: gnn.Init?): gnn.Tensor
---@field buffer fun(self: gnn.Scope, name: string, shape: integer[], init: gnn.Init?): gnn.Tensor
---@field update fun(self: gnn.Scope, name: string, x: gnn.Tensor|number)
---@field call fun(self: gnn.Scope, position: string|integer, layer: gnn.Layer, ...: any): gnn.Tensor
---@field call_copy fun(self: gnn.Scope, key: string, layer: gnn.Layer, g: gnn.Graph, ...: any): gnn.Tensor

---@class gnn.Array
---@field rows integer
---@field width integer
---@field shape integer[]
---@field get fun(self: gnn.Array, row: integer, column: integer?): number
---@field row fun(self: gnn.Array, row: integer): number[]

---@class gnn.Step
---@field set_lr fun(self: gnn.Step, rate: number)
---@overload fun(...: any): ...

---@alias gnn.Formula fun(g: gnn.Graph, x: gnn.Tensor, ...: gnn.Tensor): ...
---@alias gnn.StepOptions { optimizer: gnn.Optimizer?, training: boolean? }

---@class gnn.Run
---@field epochs integer
---@field model gnn.Layer
---@field data gnn.Dataset
---@field compile fun(self: gnn.Run, formula: gnn.Formula, options: gnn.StepOptions?): gnn.Step
---@field loss fun(self: gnn.Run, output: gnn.Tensor): gnn.Tensor
---@field targets fun(self: gnn.Run): gnn.Tensor
---@field mask fun(self: gnn.Run, part: gnn.Part): gnn.Tensor
---@field weight fun(self: gnn.Run, name: string): gnn.Tensor
---@field validate fun(self: gnn.Run): number, number
---@field keep fun(self: gnn.Run)
---@field batches fun(self: gnn.Run, part: gnn.Part|"all"|nil): fun(): integer[]

---@class gnn.Optimizer

---@class gnn.SampleOptions
---@field fanout table a count for each layer, and under a relation's name its own counts
---@field replace? boolean
---@field by? "edge_mask"|"edge_prob"|"edge_weight"
---@field fill? number

---@class gnn.TrainOptions
---@field sample? gnn.SampleOptions
---@field link? { relation: string?, val: number?, test: number?, negatives: integer? }
---@field epochs? integer
---@field optimizer? gnn.Optimizer
---@field schedule? gnn.Schedule
---@field batch_size? integer
---@field eval_every? integer
---@field standardize? boolean
---@field select? "metric"|"loss"|"last"
---@field patience? integer
---@field loop? fun(run: gnn.Run)
---@field task? "classification"|"binary"|"multi_label"|"regression"|"link"
---@field loss? "cross_entropy"|"binary_cross_entropy"|"mse"|"mae"
---@field metric? "accuracy"|"roc_auc"|"f1"|"macro_f1"|"mae"|"mrr"|"hits@50"|string

---@class gnn.DataOptions
---@field drop_loops? boolean
---@field mirror? boolean
---@field merge? boolean
---@field features? string
---@field split? string|integer
---@field positive? string|integer|boolean
---@field label? gnn.Names
---@field drop? gnn.Names
---@field keep? gnn.Names
---@field categories? gnn.Names
---@field unknown? gnn.Names
---@field dates? "day-first"|"month-first"
---@field decimal? "."|","
---@field id? string|integer
---@field sender? string|integer
---@field receiver? string|integer
---@field weight? string|integer
---@field bipartite? boolean

---@class gnn.ModelOptions
---@field [integer] gnn.Layer
---@field train? gnn.TrainOptions
---@field data? gnn.DataOptions
---@field plan? table<string, string|number|boolean>

---@class gnn.Model
---@field layer fun(self: gnn.Model, position: integer): gnn.Layer
---@field replace fun(self: gnn.Model, position: integer, layer: gnn.Layer): gnn.Model

---@class gnn
---@field classes integer the output width that the targets, or else the loaded weights, call for
---@field args table<string, any> the command line's name=value pairs
---@field host table<string, function> what the C program that runs the script lends it
---@field relu gnn.Layer
---@field gelu gnn.Layer
---@field silu gnn.Layer
---@field sigmoid gnn.Layer
---@field tanh gnn.Layer
---@field log_softmax gnn.Layer
---@field leaky_relu gnn.Layer|fun(slope: number): gnn.Layer
---@field elu gnn.Layer|fun(alpha: number): gnn.Layer
gnn = {}

---@param description gnn.ModelOptions
---@return gnn.Model
function gnn.model(description) end

---Makes a constructor of layers from a formula.
---@param body fun(p: gnn.Scope, g: gnn.Graph, x: gnn.Tensor, options: table, ...: any): gnn.Tensor
---@return fun(options: any?): gnn.Layer
function gnn.layer(body) end

---The gradient of the sum of y.
---@param y gnn.Tensor
---@param x gnn.Tensor
---@return gnn.Tensor
function gnn.gradient(y, x) end

---Numbers ids from 0, in the order in which they first appear.
---@param ids integer[]
---@return integer[] compact
---@return integer[] distinct
function gnn.compact(ids) end

---Each layer's vertices, padded with -1.
---@param layer_of integer[]
---@param layers integer
---@return integer[][] ids
---@return integer[] sizes
function gnn.ids_by_layer(layer_of, layers) end

-- ---- Layers ----

---@class gnn.GcnOptions
---@field [1] integer the output width
---@field norm? gnn.Norm
---@field self_loops? boolean
---@field loop_weight? number
---@field aggregate? gnn.Aggregate
---@field bias? boolean
---@field name? string

---A graph convolution, as PyG's GCNConv.
---@param options gnn.GcnOptions|integer
---@return gnn.Layer
function gnn.gcn(options) end

---@class gnn.GinOptions
---@field [1] gnn.Layer the network
---@field eps? number
---@field train_eps? boolean
---@field aggregate? gnn.Aggregate
---@field name? string

---A graph isomorphism layer.
---@param options gnn.GinOptions|gnn.Layer
---@return gnn.Layer
function gnn.gin(options) end

---@class gnn.SageOptions
---@field [1] integer the output width
---@field aggregate? gnn.Aggregate
---@field root_weight? boolean
---@field normalize? boolean
---@field bias? boolean
---@field name? string

---GraphSAGE.
---@param options gnn.SageOptions|integer
---@return gnn.Layer
function gnn.sage(options) end

---@class gnn.GatOptions
---@field [1] integer the output width
---@field heads? integer
---@field concat? boolean
---@field negative_slope? number
---@field dropout? number
---@field self_loops? boolean
---@field bias? boolean
---@field name? string

---Graph attention.
---@param options gnn.GatOptions|integer
---@return gnn.Layer
function gnn.gat(options) end

---@class gnn.Gatv2Options
---@field [1] integer the output width
---@field heads? integer
---@field concat? boolean
---@field negative_slope? number
---@field dropout? number
---@field self_loops? boolean
---@field bias? boolean
---@field name? string

---Graph attention, with GATv2's scores.
---@param options gnn.Gatv2Options|integer
---@return gnn.Layer
function gnn.gatv2(options) end

---@class gnn.AgnnOptions
---@field train_beta? boolean
---@field self_loops? boolean
---@field name? string

---Attention by cosine.
---@param options? gnn.AgnnOptions
---@return gnn.Layer
function gnn.agnn(options) end

---@class gnn.AppnpOptions
---@field hops? integer
---@field alpha? number
---@field dropout? number
---@field self_loops? boolean
---@field name? string

---Personalized PageRank.
---@param options? gnn.AppnpOptions
---@return gnn.Layer
function gnn.appnp(options) end

---@class gnn.SgcOptions
---@field [1] integer the output width
---@field hops? integer
---@field self_loops? boolean
---@field bias? boolean
---@field name? string

---Several hops, then one linear layer.
---@param options gnn.SgcOptions|integer
---@return gnn.Layer
function gnn.sgc(options) end

---@class gnn.GcniiOptions
---@field alpha? number
---@field theta? number
---@field depth? integer
---@field self_loops? boolean
---@field name? string

---GCNII. Call it as layer(g, x, x0).
---@param options? gnn.GcniiOptions
---@return gnn.Layer
function gnn.gcnii(options) end

---@class gnn.GineOptions
---@field [1] gnn.Layer the network
---@field eps? number
---@field train_eps? boolean
---@field project_edges? boolean
---@field name? string

---GIN with edge features.
---@param options gnn.GineOptions|gnn.Layer
---@return gnn.Layer
function gnn.gine(options) end

---@class gnn.EdgeConvOptions
---@field [1] gnn.Layer the network
---@field aggregate? gnn.Aggregate
---@field name? string

---A network on each edge's ends.
---@param options gnn.EdgeConvOptions|gnn.Layer
---@return gnn.Layer
function gnn.edge_conv(options) end

---@class gnn.RgcnOptions
---@field [1] integer the output width
---@field bases? integer
---@field relations? integer
---@field aggregate? gnn.Aggregate
---@field root_weight? boolean
---@field bias? boolean
---@field name? string

---A convolution with a matrix for each edge type.
---@param options gnn.RgcnOptions|integer
---@return gnn.Layer
function gnn.rgcn(options) end

---@class gnn.PerRelationOptions
---@field [1]? gnn.Layer
---@field relations? table<string, gnn.Layer>
---@field aggregate? gnn.Aggregate
---@field name? string

---A layer with weights of its own for each relation.
---@param options? gnn.PerRelationOptions|gnn.Layer
---@return gnn.Layer
function gnn.per_relation(options) end

---@class gnn.PerTypeOptions
---@field [1]? gnn.Layer
---@field types? table<string, gnn.Layer>
---@field name? string

---A layer with weights of its own for each node type.
---@param options? gnn.PerTypeOptions|gnn.Layer
---@return gnn.Layer
function gnn.per_type(options) end

---@class gnn.EmbeddingOptions
---@field [1] integer the output width
---@field std? number
---@field keep_features? boolean
---@field name? string

---A learned row for each node.
---@param options gnn.EmbeddingOptions|integer
---@return gnn.Layer
function gnn.embedding(options) end

---@class gnn.JumpingKnowledgeOptions
---@field [integer] gnn.Layer
---@field mode? "cat"|"max"
---@field name? string

---Layers one after another, with all of their outputs.
---@param options gnn.JumpingKnowledgeOptions
---@return gnn.Layer
function gnn.jumping_knowledge(options) end

---@class gnn.LayerNormOptions
---@field eps? number
---@field affine? boolean
---@field name? string

---Normalizes each row.
---@param options? gnn.LayerNormOptions
---@return gnn.Layer
function gnn.layer_norm(options) end

---@class gnn.LinearOptions
---@field [1] integer the output width
---@field bias? boolean
---@field name? string

---W x + b.
---@param options gnn.LinearOptions|integer
---@return gnn.Layer
function gnn.linear(options) end

---@class gnn.LinkOptions
---@field [1]? "dot"|"mlp"
---@field hidden? integer
---@field directed? boolean
---@field name? string

---Scores pairs of nodes, for link prediction.
---@param options? gnn.LinkOptions|"dot"|"mlp"
---@return gnn.Layer
function gnn.link(options) end

---@class gnn.MlpOptions
---@field [integer] integer the widths
---@field batch_norm? boolean
---@field activation? gnn.Layer
---@field dropout? number
---@field plain_last? boolean
---@field bias? boolean
---@field name? string

---For each width: linear, batch norm, activation, dropout.
---@param options gnn.MlpOptions|integer
---@return gnn.Layer
function gnn.mlp(options) end

---@class gnn.BatchNormOptions
---@field eps? number
---@field momentum? number
---@field affine? boolean
---@field name? string

---Normalizes each column over the batch.
---@param options? gnn.BatchNormOptions
---@return gnn.Layer
function gnn.batch_norm(options) end

---@class gnn.DropoutOptions
---@field [1]? number the rate
---@field name? string

---Drops and rescales, in training.
---@param options? gnn.DropoutOptions|number
---@return gnn.Layer
function gnn.dropout(options) end

---@class gnn.NormalizeOptions
---@field [1] "l1"|"l2"
---@field name? string

---Divides each row by its norm.
---@param options gnn.NormalizeOptions|"l1"|"l2"
---@return gnn.Layer
function gnn.normalize(options) end

---@class gnn.StandardizeOptions
---@field name? string

---Gives each column the mean 0 and the standard deviation 1 in the training rows.
---@param options? gnn.StandardizeOptions
---@return gnn.Layer
function gnn.standardize(options) end

---@class gnn.ScaleFeaturesOptions
---@field [1]? "rows"|"columns"
---@field name? string

---Divides the rows of a bag of words by their sums, and standardizes the columns of other features.
---@param options? gnn.ScaleFeaturesOptions|"rows"|"columns"
---@return gnn.Layer
function gnn.scale_features(options) end

---@class gnn.PoolOptions
---@field [1]? gnn.Aggregate
---@field name? string

---Node rows to graph rows.
---@param options? gnn.PoolOptions|gnn.Aggregate
---@return gnn.Layer
function gnn.pool(options) end

---@class gnn.SequentialOptions
---@field [integer] gnn.Layer
---@field name? string

---One layer after another.
---@param options gnn.SequentialOptions
---@return gnn.Layer
function gnn.sequential(options) end

-- ---- Optimizers and schedules ----

---@class gnn.SgdOptions
---@field lr? number
---@field momentum? number
---@field nesterov? boolean
---@field weight_decay? number

---As torch.optim.SGD.
---@param options? gnn.SgdOptions|number
---@return gnn.Optimizer
function gnn.sgd(options) end

---@class gnn.AdamOptions
---@field lr? number
---@field betas? number[]
---@field eps? number
---@field weight_decay? number

---As torch.optim.Adam.
---@param options? gnn.AdamOptions|number
---@return gnn.Optimizer
function gnn.adam(options) end

---@class gnn.AdamwOptions
---@field lr? number
---@field betas? number[]
---@field eps? number
---@field weight_decay? number

---As torch.optim.AdamW.
---@param options? gnn.AdamwOptions|number
---@return gnn.Optimizer
function gnn.adamw(options) end

---@class gnn.StepDecayOptions
---@field every? integer
---@field factor? number

---Multiplies the learning rate by `factor` every so many epochs.
---@param options gnn.StepDecayOptions|integer
---@return gnn.Schedule
function gnn.step_decay(options) end

---@class gnn.CosineDecayOptions
---@field final? number
---@field warmup? integer

---Lowers the learning rate along a cosine.
---@param options? gnn.CosineDecayOptions|number
---@return gnn.Schedule
function gnn.cosine_decay(options) end

-- ---- At the prompt, and in a Lua of your own ----

---@class gnn.Block
---@field nodes integer[]
---@field types string[]?
---@field receiver_count integer
---@field senders integer[]
---@field receivers integer[]
---@field edges integer[]
---@field relations (string|integer)[]?

---@class gnn.Sample
---@field nodes integer[]
---@field types string[]?
---@field hops integer[]
---@field blocks gnn.Block[]
---@field layer_ids integer[][]
---@field layer_sizes integer[]

---@class gnn.DrawOptions: gnn.SampleOptions
---@field [1] integer[] the seeds
---@field type? string
---@field seed? integer

---@class gnn.Dataset
---@field sample fun(self: gnn.Dataset, options: gnn.DrawOptions): gnn.Sample
---@field subgraph fun(self: gnn.Dataset, nodes: integer[]|table<string, integer[]>): gnn.Block
---@field edge_ids fun(self: gnn.Dataset, senders: integer[], receivers: integer[], relation: any): integer[]
---@field name string
---@field nodes integer
---@field edges integer
---@field features integer
---@field classes integer
---@field graphs integer
---@field x gnn.Array
---@field y gnn.Array
---@field graph gnn.Graph

---@class gnn.Fit
---@field model gnn.Model
---@field data gnn.Dataset
---@field runs integer
---@field parameters integer
---@field metric string?
---@field loss number?
---@field epoch_ms number?
---@field val_metric number?
---@field val_metric_std number?
---@field test_metric number?
---@field test_metric_std number?
---@field val_accuracy number?
---@field test_accuracy number?
---@field test_accuracy_std number?
---@field val_mae number?
---@field test_mae number?
---@field test_mae_std number?
---@field test_baseline number?
---@field val_baseline number?
---@field test_accuracy_baseline number?
---@field val_accuracy_baseline number?
---@field weights table<string, integer[]>
---@field output fun(self: gnn.Fit, layer: gnn.Layer|string|integer|nil): gnn.Array
---@field compute fun(self: gnn.Fit, formula: gnn.Formula): ...
---@field weight fun(self: gnn.Fit, name: string): gnn.Array|number
---@field save fun(self: gnn.Fit, path: string)
---@field explain fun(self: gnn.Fit): string

---@class gnn.RunOptions
---@field epochs? integer
---@field seed? integer
---@field runs? integer
---@field folds? integer
---@field split_seed? integer
---@field load? string
---@field weights_only? boolean
---@field save? string
---@field output? string
---@field report? string
---@field explain? boolean
---@field profile? boolean
---@field quiet? boolean

---@class gnn.DatasetOptions: gnn.DataOptions
---@field [1] string its name or path

---@param options gnn.DatasetOptions|string
---@return gnn.Dataset
function gnn.dataset(options) end

---@param path string
---@param args? table<string, string|number|boolean>
---@return gnn.Model
function gnn.script(path, args) end

---@param model gnn.Model
---@param data? gnn.Dataset
---@param options? gnn.RunOptions
---@return gnn.Fit
---@overload fun(model: gnn.Model, options: gnn.RunOptions): gnn.Fit
function gnn.train(model, data, options) end

return gnn
