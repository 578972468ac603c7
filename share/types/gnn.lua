---@meta gnn
-- What a gnnrun script may use, for the Lua language server. help() at the prompt has the formulas and defaults.

---@alias gnn.Aggregate "sum"|"mean"|"max"|"min"
---@alias gnn.Norm "sym"|"both"|"right"|"left"|"none"
---@alias gnn.Init number|"glorot"|"zeros"|"ones"|"counter"|{ uniform: number?, normal: number? }
---@alias gnn.Layer fun(g: gnn.Graph, x: gnn.Tensor, ...: any): gnn.Tensor, ...
---@alias gnn.Schedule fun(epoch: integer, epochs: integer): number
---@alias gnn.Messages gnn.Tensor|gnn.Tensor[] edge rows, or those of several relations
---@alias gnn.Argmax { node: gnn.Tensor, edge: gnn.Tensor, relation: gnn.Tensor?, node_type: gnn.Tensor? }
---@alias gnn.Names string|integer|(string|integer)[]
---@alias gnn.DataPart "features"|"edge_features"|"edge_types"|"positions"|"graph_targets"|"edge_targets"
---@alias gnn.OwnLoss fun(out: gnn.Tensor, y: gnn.Tensor, g: gnn.Graph, ...: any): gnn.Tensor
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
---@field softplus fun(self: gnn.Tensor): gnn.Tensor
---@field softmax fun(self: gnn.Tensor): gnn.Tensor
---@field sin fun(self: gnn.Tensor): gnn.Tensor
---@field cos fun(self: gnn.Tensor): gnn.Tensor
---@field noise fun(self: gnn.Tensor): gnn.Tensor
---@field shuffle_rows fun(self: gnn.Tensor): gnn.Tensor
---@field max fun(self: gnn.Tensor): gnn.Tensor
---@field min fun(self: gnn.Tensor): gnn.Tensor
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
---@field clamp_max fun(self: gnn.Tensor, most: number): gnn.Tensor
---@field fill fun(self: gnn.Tensor, number: number, width: integer?): gnn.Tensor
---@field lookup fun(self: gnn.Tensor, weight: gnn.Tensor): gnn.Tensor
---@field outer_sum fun(self: gnn.Tensor, y: gnn.Tensor): gnn.Tensor
---@field matmul fun(self: gnn.Tensor, y: gnn.Tensor): gnn.Tensor
---@field greater fun(self: gnn.Tensor, y: gnn.Tensor|number): gnn.Tensor
---@field minimum fun(self: gnn.Tensor, y: gnn.Tensor|number): gnn.Tensor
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
---@field target_relation string?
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
---@field softmax fun(self: gnn.Graph, scores: gnn.Messages, by: "receiver"|"sender"|"graph"|nil): gnn.Tensor
---@field pool fun(self: gnn.Graph, x: gnn.Tensor, aggregate: gnn.Aggregate?): gnn.Tensor
---@field with_self_loops fun(self: gnn.Graph, weight: number?): gnn.Graph
---@field reverse fun(self: gnn.Graph): gnn.Graph
---@field complete fun(self: gnn.Graph): gnn.Graph
---@field with_weights fun(self: gnn.Graph, weights: gnn.Tensor|number): gnn.Graph
---@field with_edge_features fun(self: gnn.Graph, features: gnn.Tensor): gnn.Graph
---@field drop_edges fun(self: gnn.Graph, rate: number?): gnn.Graph
---@field edge_rows fun(self: gnn.Graph, x: gnn.Tensor): gnn.Tensor
---@field unpool fun(self: gnn.Graph, x: gnn.Tensor): gnn.Tensor
---@field loops fun(self: gnn.Graph): gnn.Tensor
---@field matmul_by_type fun(self: gnn.Graph, messages: gnn.Tensor, weights: gnn.Tensor): gnn.Tensor
---@field positions fun(self: gnn.Graph): gnn.Tensor
---@field vectors fun(self: gnn.Graph): gnn.Tensor
---@field targets fun(self: gnn.Graph, part: "train"): gnn.Tensor
---@field has fun(self: gnn.Graph, what: gnn.DataPart): boolean
---@field relation fun(self: gnn.Graph, relation: integer|string): gnn.Graph
---@field pairs fun(self: gnn.Graph): gnn.Graph
---@field links fun(self: gnn.Graph): gnn.Graph
---@field relation_rows fun(self: gnn.Graph, weight: gnn.Tensor): gnn.Tensor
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
---@field add_loss fun(self: gnn.Scope, x: gnn.Tensor)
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
---@alias gnn.StepOptions { optimizer: gnn.Optimizer?, training: boolean?, clip: number? }

---@class gnn.Run
---@field epochs integer
---@field model gnn.Layer
---@field data gnn.Dataset
---@field compile fun(self: gnn.Run, formula: gnn.Formula, options: gnn.StepOptions?): gnn.Step
---@field loss fun(self: gnn.Run, output: gnn.Tensor, ...: any): gnn.Tensor
---@field targets fun(self: gnn.Run): gnn.Tensor
---@field mask fun(self: gnn.Run, part: gnn.Part): gnn.Tensor
---@field weight fun(self: gnn.Run, name: string): gnn.Tensor
---@field validate fun(self: gnn.Run): number, number
---@field keep fun(self: gnn.Run)
---@field batches fun(self: gnn.Run, part: gnn.Part|"all"|nil): fun(): integer[]

---@class gnn.Optimizer

---@class gnn.Plateau

---@class gnn.Loss

---@class gnn.SampleOptions
---@field fanout table a count for each layer, and under a relation's name its own counts
---@field replace? boolean
---@field by? "edge_mask"|"edge_prob"|"edge_weight"
---@field fill? number

---@class gnn.LinkSettings
---@field relation? string
---@field triples? boolean
---@field val? number
---@field test? number
---@field time? string|integer
---@field negatives? integer
---@field whole_graph? boolean|"auto"

---@class gnn.TrainOptions
---@field sample? gnn.SampleOptions
---@field link? gnn.LinkSettings
---@field epochs? integer
---@field optimizer? gnn.Optimizer
---@field schedule? gnn.Schedule|gnn.Plateau
---@field clip? number
---@field batch_size? integer
---@field eval_every? integer
---@field standardize? boolean
---@field select? "metric"|"loss"|"last"
---@field patience? integer
---@field loop? fun(run: gnn.Run)
---@field task? "classification"|"binary"|"multi_label"|"regression"|"link"|"energy"
---@field loss_weights? { energy?: number, forces?: number, stress?: number }
---@field loss? "cross_entropy"|"binary_cross_entropy"|"mse"|"mae"|"huber"|"bpr"|gnn.Loss|gnn.OwnLoss
---@field metric? "accuracy"|"roc_auc"|"average_precision"|"f1"|"macro_f1"|"mae"|"rmse"|"r2"|"hits@50"|string|string[]

---@class gnn.DataOptions
---@field drop_loops? boolean
---@field mirror? boolean
---@field merge? boolean
---@field radius? number
---@field nearest? integer
---@field half? boolean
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
---@field relation? string|integer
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
---@param body fun(p: gnn.Scope, g: gnn.Graph, x: gnn.Tensor, options: table, ...: any): gnn.Tensor, ...
---@return fun(options: any?): gnn.Layer
function gnn.layer(body) end

---The gradient of the sum of y.
---@param y gnn.Tensor
---@param x gnn.Tensor
---@return gnn.Tensor
function gnn.gradient(y, x) end

---x where the condition is positive, and y elsewhere.
---@param condition gnn.Tensor
---@param x gnn.Tensor|number
---@param y gnn.Tensor|number
---@return gnn.Tensor
function gnn.where(condition, x, y) end

---@param numbers number[]|number[][]
---@return gnn.Tensor
function gnn.constant(numbers) end

---@param options? { weights: number[]|"balanced"|nil, smoothing: number? }
---@return gnn.Loss
function gnn.cross_entropy(options) end

---Lowers the learning rate when the validation stops improving.
---@param options? { factor: number?, patience: integer?, least: number? }|number
---@return gnn.Plateau
function gnn.plateau(options) end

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
-- Generated from src/lua_bindings/lua/layers/ by ./dev generate.

---@class gnn.AgnnOptions
---@field name? string
---@field self_loops? boolean
---@field train_beta? boolean

---Thekumparampil and others' attention by cosines, as PyG's AGNNConv.
---@param options? gnn.AgnnOptions
---@return gnn.Layer
function gnn.agnn(options) end

---@class gnn.AppnpOptions
---@field alpha? number
---@field dropout? number
---@field hops? integer
---@field name? string
---@field self_loops? boolean

---Gasteiger and others' personalized PageRank, as PyG's APPNP.
---@param options? gnn.AppnpOptions
---@return gnn.Layer
function gnn.appnp(options) end

---@class gnn.AttentionPoolOptions
---@field [1] gnn.Layer network
---@field name? string
---@field values? gnn.Layer

---Li and others' attention pooling, as PyG's AttentionalAggregation.
---@param options gnn.AttentionPoolOptions|gnn.Layer
---@return gnn.Layer
function gnn.attention_pool(options) end

---@class gnn.BatchNormOptions
---@field affine? boolean
---@field eps? number
---@field momentum? number
---@field name? string

---Batch normalization, as torch.nn.BatchNorm1d.
---@param options? gnn.BatchNormOptions
---@return gnn.Layer
function gnn.batch_norm(options) end

---@class gnn.CategoriesOptions
---@field [1] integer width
---@field init? "normal"|"glorot"
---@field name? string
---@field sizes? (integer)[]

---Embeds columns of codes, as OGB's AtomEncoder and BondEncoder do. It takes the rows of nodes or of edges.
---@param options gnn.CategoriesOptions|integer
---@return gnn.Layer
function gnn.categories(options) end

---@class gnn.ChebOptions
---@field [1] integer width
---@field bias? boolean
---@field k integer
---@field name? string

---Defferrard and others' Chebyshev convolution, as PyG's ChebConv.
---@param options gnn.ChebOptions|integer
---@return gnn.Layer
function gnn.cheb(options) end

---@class gnn.DropoutOptions
---@field [1]? number
---@field name? string

---Dropout, at the given rate.
---@param options? gnn.DropoutOptions|number
---@return gnn.Layer
function gnn.dropout(options) end

---@class gnn.EdgeConvOptions
---@field [1] gnn.Layer network
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field name? string

---Wang and others' edge convolution, as PyG's EdgeConv.
---@param options gnn.EdgeConvOptions|gnn.Layer
---@return gnn.Layer
function gnn.edge_conv(options) end

---@class gnn.EmbeddingOptions
---@field [1] integer width
---@field keep_features? boolean
---@field name? string
---@field std? number

---A learned row for each node, as torch.nn.Embedding on the node ids.
---@param options gnn.EmbeddingOptions|integer
---@return gnn.Layer
function gnn.embedding(options) end

---@class gnn.GatOptions
---@field [1] integer width
---@field bias? boolean
---@field concat? boolean
---@field dropout? number
---@field edge_features? boolean
---@field heads? integer
---@field name? string
---@field negative_slope? number
---@field residual? boolean
---@field self_loops? boolean

---Veličković and others' graph attention, as PyG's GATConv.
---@param options gnn.GatOptions|integer
---@return gnn.Layer
function gnn.gat(options) end

---@class gnn.GatedGraphOptions
---@field [1] integer width
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field name? string
---@field steps integer

---Li and others' gated graph convolution, as PyG's GatedGraphConv.
---@param options gnn.GatedGraphOptions|integer
---@return gnn.Layer
function gnn.gated_graph(options) end

---@class gnn.Gatv2Options
---@field [1] integer width
---@field bias? boolean
---@field concat? boolean
---@field dropout? number
---@field edge_features? boolean
---@field heads? integer
---@field name? string
---@field negative_slope? number
---@field residual? boolean
---@field self_loops? boolean

---Brody and others' GATv2, as PyG's GATv2Conv.
---@param options gnn.Gatv2Options|integer
---@return gnn.Layer
function gnn.gatv2(options) end

---@class gnn.GcnOptions
---@field [1] integer width
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field bias? boolean
---@field edge_weights? "all"|"messages"|"none"
---@field loop_weight? number
---@field name? string
---@field norm? "sym"|"both"|"right"|"left"|"none"
---@field normalize? boolean
---@field self_loops? boolean

---Kipf and Welling's graph convolution, as PyG's GCNConv.
---@param options gnn.GcnOptions|integer
---@return gnn.Layer
function gnn.gcn(options) end

---@class gnn.GcniiOptions
---@field alpha? number
---@field depth? integer
---@field name? string
---@field self_loops? boolean
---@field theta? number

---Chen and others' GCNII, as PyG's GCN2Conv. It is called as layer(g, x, x0).
---@param options? gnn.GcniiOptions
---@return gnn.Layer
function gnn.gcnii(options) end

---@class gnn.GenOptions
---@field [1] integer width
---@field aggregate? "softmax"|"sum"|"mean"|"max"|"min"
---@field bias? boolean
---@field edge_features? boolean
---@field eps? number
---@field expansion? integer
---@field layers? integer
---@field learn_t? boolean
---@field name? string
---@field t? number

---Li and others' generalized convolution of DeeperGCN, as PyG's GENConv.
---@param options gnn.GenOptions|integer
---@return gnn.Layer
function gnn.gen(options) end

---@class gnn.GinOptions
---@field [1] gnn.Layer network
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field eps? number
---@field name? string
---@field train_eps? boolean

---Xu and others' graph isomorphism layer, as PyG's GINConv.
---@param options gnn.GinOptions|gnn.Layer
---@return gnn.Layer
function gnn.gin(options) end

---@class gnn.GineOptions
---@field [1] gnn.Layer network
---@field eps? number
---@field name? string
---@field project_edges? boolean
---@field train_eps? boolean

---Hu and others' GIN with edge features, as PyG's GINEConv with edge_dim.
---@param options gnn.GineOptions|gnn.Layer
---@return gnn.Layer
function gnn.gine(options) end

---@class gnn.GpsOptions
---@field [1]? gnn.Layer layer
---@field attention_dropout? number
---@field batch_norm? boolean
---@field dropout? number
---@field heads? integer
---@field name? string

---Rampášek and others' GPS layer, as PyG's GPSConv.
---@param options? gnn.GpsOptions|gnn.Layer
---@return gnn.Layer
function gnn.gps(options) end

---@class gnn.GraphConvOptions
---@field [1] integer width
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field bias? boolean
---@field name? string

---Morris and others' graph convolution, as PyG's GraphConv.
---@param options gnn.GraphConvOptions|integer
---@return gnn.Layer
function gnn.graph_conv(options) end

---@class gnn.GraphNormOptions
---@field eps? number
---@field name? string

---Cai and others' graph normalization, as PyG's GraphNorm.
---@param options? gnn.GraphNormOptions
---@return gnn.Layer
function gnn.graph_norm(options) end

---@class gnn.JumpingKnowledgeOptions
---@field [integer] gnn.Layer
---@field mode? "cat"|"max"
---@field name? string

---Xu and others' jumping knowledge, which runs the layers one after another.
---@param options gnn.JumpingKnowledgeOptions|gnn.Layer
---@return gnn.Layer
function gnn.jumping_knowledge(options) end

---@class gnn.LayerNormOptions
---@field affine? boolean
---@field eps? number
---@field mode? "node"|"graph"
---@field name? string

---Layer normalization, as torch.nn.LayerNorm. With `mode = "graph"`, it is PyG's LayerNorm, called with `batch`.
---@param options? gnn.LayerNormOptions
---@return gnn.Layer
function gnn.layer_norm(options) end

---@class gnn.LightGcnOptions
---@field name? string
---@field normalize? boolean

---He and others' LightGCN, as PyG's LGConv.
---@param options? gnn.LightGcnOptions
---@return gnn.Layer
function gnn.light_gcn(options) end

---@class gnn.LinearOptions
---@field [1] integer width
---@field bias? boolean
---@field name? string

---A dense layer, as torch.nn.Linear.
---@param options gnn.LinearOptions|integer
---@return gnn.Layer
function gnn.linear(options) end

---@class gnn.LinkOptions
---@field [1]? "dot"|"mlp"
---@field directed? boolean
---@field hidden? integer
---@field name? string

---The decoder of link prediction.
---@param options? gnn.LinkOptions|"dot"|"mlp"
---@return gnn.Layer
function gnn.link(options) end

---@class gnn.MlpOptions
---@field [integer] integer
---@field activation? gnn.Layer
---@field batch_norm? boolean
---@field bias? boolean
---@field dropout? number
---@field name? string
---@field plain_last? boolean

---A multilayer perceptron, as PyG's MLP.
---@param options gnn.MlpOptions|integer
---@return gnn.Layer
function gnn.mlp(options) end

---@class gnn.NnConvOptions
---@field [1] integer width
---@field [2] gnn.Layer network
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field bias? boolean
---@field name? string
---@field root_weight? boolean

---Gilmer and others' edge network, as PyG's NNConv.
---@param options gnn.NnConvOptions|integer
---@return gnn.Layer
function gnn.nn_conv(options) end

---@class gnn.NormalizeOptions
---@field [1] "l1"|"l2"
---@field name? string

---Divides each row by its norm.
---@param options gnn.NormalizeOptions|"l1"|"l2"
---@return gnn.Layer
function gnn.normalize(options) end

---@class gnn.NormalizeFeaturesOptions
---@field name? string

---PyG's transform NormalizeFeatures.
---@param options? gnn.NormalizeFeaturesOptions
---@return gnn.Layer
function gnn.normalize_features(options) end

---@class gnn.PerRelationOptions
---@field [1]? gnn.Layer layer
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field name? string
---@field relations? table<string, gnn.Layer>

---Gives each relation a layer with weights of its own, as PyG's HeteroConv.
---@param options? gnn.PerRelationOptions|gnn.Layer
---@return gnn.Layer
function gnn.per_relation(options) end

---@class gnn.PerTypeOptions
---@field [1]? gnn.Layer layer
---@field name? string
---@field types? table<string, gnn.Layer>

---Gives each node type a layer with weights of its own, as PyG's to_hetero does.
---@param options? gnn.PerTypeOptions|gnn.Layer
---@return gnn.Layer
function gnn.per_type(options) end

---@class gnn.PnaOptions
---@field [1] integer width
---@field aggregators? ("sum"|"mean"|"min"|"max"|"var"|"std")[]
---@field divide_input? boolean
---@field edge_features? boolean
---@field name? string
---@field scalers? ("identity"|"amplification"|"attenuation"|"linear"|"inverse_linear")[]
---@field towers? integer

---Corso and others' principal neighbourhood aggregation, as PyG's PNAConv with one layer before and after.
---@param options gnn.PnaOptions|integer
---@return gnn.Layer
function gnn.pna(options) end

---@class gnn.PoolOptions
---@field [1]? "sum"|"mean"|"max"|"min"
---@field name? string

---Turns node rows into graph rows, as PyG's global pools do.
---@param options? gnn.PoolOptions|"sum"|"mean"|"max"|"min"
---@return gnn.Layer
function gnn.pool(options) end

---@class gnn.ResGatedOptions
---@field [1] integer width
---@field bias? boolean
---@field edge_features? boolean
---@field name? string
---@field root_weight? boolean

---Bresson and Laurent's residual gated convolution, as PyG's ResGatedGraphConv.
---@param options gnn.ResGatedOptions|integer
---@return gnn.Layer
function gnn.res_gated(options) end

---@class gnn.RgcnOptions
---@field [1] integer width
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field bases? integer
---@field bias? boolean
---@field name? string
---@field relations? integer
---@field root_weight? boolean

---Schlichtkrull and others' relational GCN, as PyG's RGCNConv.
---@param options gnn.RgcnOptions|integer
---@return gnn.Layer
function gnn.rgcn(options) end

---@class gnn.SageOptions
---@field [1] integer width
---@field aggregate? "sum"|"mean"|"max"|"min"
---@field bias? boolean
---@field name? string
---@field normalize? boolean
---@field root_weight? boolean

---Hamilton and others' GraphSAGE, as PyG's SAGEConv.
---@param options gnn.SageOptions|integer
---@return gnn.Layer
function gnn.sage(options) end

---@class gnn.ScaleFeaturesOptions
---@field [1]? "rows"|"columns"
---@field name? string

---Brings features to a size that a model can learn from.
---@param options? gnn.ScaleFeaturesOptions|"rows"|"columns"
---@return gnn.Layer
function gnn.scale_features(options) end

---@class gnn.SequentialOptions
---@field [integer] gnn.Layer
---@field name? string

---One layer after another.
---@param options gnn.SequentialOptions|gnn.Layer
---@return gnn.Layer
function gnn.sequential(options) end

---@class gnn.Set2SetOptions
---@field name? string
---@field steps integer

---Vinyals and others' Set2Set pooling, as PyG's Set2Set.
---@param options gnn.Set2SetOptions
---@return gnn.Layer
function gnn.set2set(options) end

---@class gnn.SgcOptions
---@field [1] integer width
---@field bias? boolean
---@field hops? integer
---@field name? string
---@field self_loops? boolean

---Wu and others' simple graph convolution, as PyG's SGConv.
---@param options gnn.SgcOptions|integer
---@return gnn.Layer
function gnn.sgc(options) end

---@class gnn.StandardizeOptions
---@field name? string

---Standardizes each column, as scikit-learn's StandardScaler.
---@param options? gnn.StandardizeOptions
---@return gnn.Layer
function gnn.standardize(options) end

---@class gnn.TagOptions
---@field [1] integer width
---@field bias? boolean
---@field hops? integer
---@field name? string
---@field normalize? boolean

---Du and others' topology adaptive convolution, as PyG's TAGConv.
---@param options gnn.TagOptions|integer
---@return gnn.Layer
function gnn.tag(options) end

---@class gnn.TransformerOptions
---@field [1] integer width
---@field beta? boolean
---@field bias? boolean
---@field concat? boolean
---@field dropout? number
---@field edge_features? boolean
---@field heads? integer
---@field name? string
---@field root_weight? boolean

---Shi and others' graph transformer, as PyG's TransformerConv.
---@param options gnn.TransformerOptions|integer
---@return gnn.Layer
function gnn.transformer(options) end

-- End of the generated part.

-- ---- Optimizers and schedules ----

---@class gnn.SgdOptions
---@field lr? number
---@field momentum? number
---@field nesterov? boolean
---@field weight_decay? number
---@field groups? table<string, table> other options, by a pattern of names
---@field sparse? boolean

---As torch.optim.SGD.
---@param options? gnn.SgdOptions|number
---@return gnn.Optimizer
function gnn.sgd(options) end

---@class gnn.AdamOptions
---@field lr? number
---@field betas? number[]
---@field eps? number
---@field weight_decay? number
---@field groups? table<string, table> other options, by a pattern of names
---@field sparse? boolean

---As torch.optim.Adam.
---@param options? gnn.AdamOptions|number
---@return gnn.Optimizer
function gnn.adam(options) end

---@class gnn.AdamwOptions
---@field lr? number
---@field betas? number[]
---@field eps? number
---@field weight_decay? number
---@field groups? table<string, table> other options, by a pattern of names
---@field sparse? boolean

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
---@field val_force_mae number?
---@field test_force_mae number?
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
---@field partial? boolean
---@field save? string
---@field output? string
---@field output_layer? string
---@field log? string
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
