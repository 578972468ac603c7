-- The page of --report. It needs no other file and runs no script.
local charts = require "report.charts"
local inspect = require "report.inspect"
local model = require "model.definition"
local native = require "native"
local show = require "util.show"
local step = require "train.step"
local tag = require("report.html").tag
local trace = require "language.trace"

local dataset, options = native.dataset, native.options

local MOST_CLASSES = 20

local STYLE = [[
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2329; background: #f4f6f8; max-width: 1240px;
  margin: 0 auto; padding: 18px 24px; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 0 } h2 { font-size: 16px; margin: 0 0 6px } p { margin: 4px 0; color: #515c66 }
main { display: flex; flex-wrap: wrap; gap: 14px; margin-top: 14px }
section { background: white; border: 1px solid #dde2e7; border-radius: 8px; padding: 12px 16px; flex: 1 1 330px;
  min-width: 0; overflow-x: auto }
section.wide { flex-basis: 100% } section p, figcaption { font-size: 13px; color: #515c66 }
dl { display: flex; flex-wrap: wrap; gap: 6px 36px; margin: 12px 0 0 }
dt { font-size: 13px; color: #515c66 } dd { font-size: 21px; font-weight: 600; margin: 0 }
svg { width: 100%; max-width: 560px; display: block } text { font-size: 12px; fill: #515c66 }
.middle { text-anchor: middle } .end { text-anchor: end } .rule { stroke: #e6eaee } circle { opacity: .7 }
.mark { stroke: #88939d; stroke-dasharray: 4 3 } polyline { fill: none; stroke-width: 1.8; stroke-linecap: round }
.legend span { margin-right: 12px; display: inline-block }
.legend i { display: inline-block; width: 9px; height: 9px; border-radius: 5px; margin-right: 4px }
.pictures { display: flex; flex-wrap: wrap; gap: 18px } figure { flex: 1 1 170px; max-width: 300px; margin: 0 }
.grid { aspect-ratio: 1; border: 1px solid #dde2e7; stroke: #08467a; shape-rendering: crispEdges }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td, th { padding: 3px 8px; text-align: right } th { color: #515c66; font-weight: 500 } .words { text-align: left }
.steps { width: 100%; margin-bottom: 12px } .steps tr { border-top: 1px solid #edf0f3 }
.steps .fused { border: 0 } .steps b { display: block; height: 9px; background: #0072b2 }
pre { font-size: 12.5px; overflow-x: auto; margin: 6px 0 } summary { cursor: pointer; color: #0b5c9c }
]]

---@param title string
---@param content table
---@param is_wide boolean?
---@return Markup
local function section(title, content, is_wide)
  return tag("section", { class = is_wide and "wide" or nil, tag("h2", { title }), content })
end

---@param trained Trained
---@return Markup
local function headline(trained)
  local figures, items = trained.figures, {}
  local function add(name, format, ...)
    if ... then items[#items + 1] = tag("div", { tag("dt", { name }), tag("dd", { format:format(...) }) }) end
  end
  for _, part in ipairs { "test", "val" } do
    local is_share, value = trained.compiled.task and trained.compiled.task.classifies, figures[part .. "_metric"]
    local scale, spread = is_share and 100 or 1, figures.runs > 1 and (is_share and " ± %.2f" or " ± %.2g") or ""
    if value then
      add(("%s %s"):format(part, figures.metric), (is_share and "%.2f%%" or "%.4g") .. spread, scale * value,
        scale * figures[part .. "_metric_std"])
      local baseline = figures[part .. "_baseline"]
      add(part .. " baseline", is_share and "%.2f%%" or "%.4g", baseline and scale * baseline)
    end
  end
  add("last loss", "%.4f", figures.loss)
  add("epoch", "%.3g ms", figures.epoch_ms)
  add("parameters", "%d", figures.parameters)
  add("runs", "%d", figures.runs > 1 and figures.runs)
  return tag("dl", items)
end

---@param trained Trained
---@return table sections
local function curves(trained)
  local task, epochs = trained.compiled.task, trained.curves or {}
  if not task or not epochs[1] then return {} end
  local losses, val_losses, metrics, kept = {}, {}, {}, trained.outcome and trained.outcome.epoch
  for _, one in ipairs(epochs) do
    losses[#losses + 1] = { x = one.epoch, y = one.loss }
    if one.val_loss then
      val_losses[#val_losses + 1] = { x = one.epoch, y = one.val_loss }
      metrics[#metrics + 1] = { x = one.epoch, y = one.val * (task.classifies and 100 or 1) }
    end
  end
  local title = "Validation " .. task.metric .. (task.classifies and ", %" or "")
  return {
    section("Loss", {
      charts.lines({ title = "Loss by epoch", x_label = "epoch", has_whole_x = true },
        { { colour = 0, points = losses }, { colour = 1, points = val_losses } }, kept),
      charts.legend { "training", metrics[1] and "validation" },
    }),
    metrics[1] and section(title, {
      charts.lines({ title = title, x_label = "epoch", has_whole_x = true },
        { { colour = 1, points = metrics } }, kept),
      tag("p", { ("The weights of epoch %d were kept."):format(kept) }),
    }),
  }
end

---@param count integer that are told apart
---@param classes integer
---@return string[]
local function class_names(count, classes)
  local names = {}
  for c = 1, math.min(count, classes) do names[c] = dataset.class_names[c] or tostring(c - 1) end
  if classes > count then names[count + 1] = "others" end
  return names
end

---@param compiled Compiled
---@param part string
---@return Markup
local function confusion(compiled, part)
  local names = compiled.task.kind == "multi_label" and { "no", "yes" }
    or class_names(MOST_CLASSES, math.max(2, dataset.classes))
  local counts, headings, rows = compiled.trainer:confusion(part, #names), { tag("th", {}) }, {}
  for r, name in ipairs(names) do
    local total, cells = 0, { tag("th", { scope = "row", name }) }
    for c = 1, #names do total = total + counts[(r - 1) * #names + c] end
    for c = 1, #names do
      local count = counts[(r - 1) * #names + c]
      local share = count / math.max(total, 1)
      local style = ("background:rgba(0,114,178,%.2f)%s"):format(share, share > 0.6 and ";color:white" or "")
      cells[c + 1] = tag("td", { style = style, count })
    end
    headings[r + 1], rows[r] = tag("th", { scope = "col", name }), tag("tr", cells)
  end
  return section("Confusion matrix", {
    tag("table", { tag("tr", headings), rows }),
    tag("p", { ("Of the %s set%s. Rows are true classes, and columns predicted ones."):format(part,
      compiled.task.kind == "multi_label" and ", over all labels" or "") }),
  })
end

---@param compiled Compiled
---@param part string
---@return Markup|false
local function precision_recall(compiled, part)
  local curve, title = compiled.trainer:precision_recall(part), "Precision and recall"
  if not curve[1] then return false end
  table.insert(curve, 1, { x = 0, y = curve[1].y })
  local subject = compiled.task.kind == "multi_label" and "all labels together"
    or ("the %s class, %s"):format(dataset.classes > 2 and "rarest" or "positive",
      dataset.class_names[curve.positive + 1] or curve.positive)
  return section(title, {
    charts.lines({ title = title, x_label = "recall", y_label = "precision" }, { { colour = 0, points = curve } }),
    tag("p", { ("Of the %s set, for %s. The average precision is %.1f%%."):format(part, subject, 100 * curve.area) }),
  })
end

---@param trained Trained
---@return Markup|table|false
local function errors_made(trained)
  local compiled, outcome = trained.compiled, trained.outcome
  if not compiled.task or not outcome or compiled.model.train.link then return false end
  local part = outcome.test_mean == outcome.test_mean and "test" or outcome.val_mean == outcome.val_mean and "val"
    or "train"
  if compiled.task.classifies then return { confusion(compiled, part), precision_recall(compiled, part) } end
  local plot = { title = "Predictions against targets", x_label = "target", y_label = "prediction" }
  return section("Predictions", {
    charts.scatter(plot, compiled.trainer:predictions(part)),
    tag("p", { ("Of the %s set%s."):format(part, compiled.task.width > 1 and ", for the first target"
      or compiled.build.is_force_field and ", without the elements' reference energies" or "") }),
  })
end

---A few hubs would squeeze the rest into a corner.
---@param points { x: number, y: number }[] around 0
---@return integer count that it removed
local function drop_outliers(points)
  local distances, count, kept = {}, #points, 0
  for i, point in ipairs(points) do distances[i] = point.x ^ 2 + point.y ^ 2 end
  table.sort(distances)
  for i = 1, count do
    local point = points[i]
    points[i] = nil
    if point.x ^ 2 + point.y ^ 2 <= distances[count - count // 200] then points[kept + 1], kept = point, kept + 1 end
  end
  return count - kept
end

---@param compiled Compiled
---@return Markup|false
local function embeddings(compiled)
  if compiled.model.train.sample or compiled.model.train.link then return false end -- it takes the whole graph at once
  if compiled.build.is_force_field then return false end
  local last_layer
  local formula = inspect.embeddings(compiled, function(name) last_layer = name end)
  local function read(planned) return planned.trainer:components() end
  local points = native.confined(trace.handle_error, step.once, compiled, formula, read) --[[@as Scatter]]
  local has_classes = compiled.task and compiled.task.classifies and points[1] and points[1].label
  for _, point in ipairs(has_classes and {} or points) do point.label = nil end
  local rows = #points < points.rows and ("%d of its %d"):format(#points, points.rows) or "all " .. points.rows
  local dropped = drop_outliers(points)
  local function label(k, share) return ("component %d, %.0f%% of the variance"):format(k, 100 * share) end
  return section("Embeddings", {
    charts.scatter({ title = "Embeddings", x_label = label(1, points.x_share), y_label = label(2, points.y_share) },
      points),
    has_classes and charts.legend(class_names(charts.COLOUR_COUNT, dataset.classes)) or false,
    tag("p", { ("The principal components of %s, of width %d, for %s rows%s."):format(
      last_layer and "what goes into layer " .. last_layer or "the output", points.width,
      rows, dropped > 0 and (" but the %d farthest out"):format(dropped) or "") }),
  })
end

---@param trainer Trainer
---@return Markup|false
local function adjacency(trainer)
  if dataset.edges == 0 or dataset.ranks then return false end
  local portrait = trainer:portrait()
  local function picture(title, grid, format, ...)
    return tag("figure", { charts.grid(title, grid), tag("figcaption", { tag("b", { title }), format:format(...) }) })
  end
  return tag("section", { style = "flex: 2.2 1 600px", tag("h2", { "Adjacency" }), tag("div", {
    class = "pictures",
    picture("As given", portrait.own, ": %d tiles of 16 x 8 cover it, or %d condensed ones.", portrait.naive_tiles,
      portrait.own_tiles),
    picture("Reordered", portrait.reordered, " by %s. %s", portrait.order_in_use or "community",
      portrait.order_in_use and "This run used that order." or "This run kept the given order."),
    picture("Tiled", portrait.condensed, ": each 16 rows have their senders side by side, of which %d are shown. "
      .. "%d tiles cover it.", portrait.condensed_columns, portrait.reordered_tiles),
  }), tag("p", { "Rows are receivers, and columns senders. Only a GPU runs on tiles." }) })
end

---@param stage StageTimes
---@return Markup
local function stage_table(stage)
  local rows, headings = {}, {}
  local title = ("%s: %.4g ms, the mean of %d"):format(stage.title, stage.ms, stage.runs)
  for i, name in ipairs { "width", "ms", "GB/s", "GFLOP/s", "share" } do headings[i] = tag("th", { name }) end
  for i, one in ipairs(stage) do
    local share = 100 * one.ms / stage.ms
    rows[i] = tag("tr", {
      class = one.is_fused and "fused" or nil,
      tag("td", { class = "words", one.site }), tag("td", { class = "words", one.is_fused and "+ ", one.text }),
      tag("td", { one.width }), tag("td", { ("%.4f"):format(one.ms) }), tag("td", { ("%.1f"):format(one.gb_per_s) }),
      tag("td", { ("%.1f"):format(one.gflop_per_s) }), tag("td", { ("%.1f%%"):format(share) }),
      tag("td", { style = "width:18%", tag("b", { style = ("width:%.1f%%"):format(share) }) }),
    })
  end
  local heading = tag("th", { class = "words", colspan = 2, style = "font-weight:600", title })
  return tag("table", { class = "steps", tag("tr", { heading, headings }), rows })
end

---@param compiled Compiled
---@return Markup
local function plan(compiled)
  local tables = {}
  for i, stage in ipairs(compiled.trainer:step_times()) do tables[i] = stage_table(stage) end
  return section("Plan", {
    tables, tag("p", { "+ marks a step that is fused with the one above." }),
    tag("details", { tag("summary", { "Decisions and memory" }), tag("pre", { compiled.trainer:explain() }) }),
  }, true)
end

---@param trained Trained
---@return string
return function(trained)
  local compiled = trained.compiled
  local title = ("%s on %s"):format(options.script or "A model", dataset.name)
  local timed = plan(compiled) -- before the charts run any more steps
  local about = ("%s, %s%s. Seed %d, %s.%s"):format(show.count(dataset.nodes, "node"),
    show.count(dataset.edges, "edge"), dataset.is_set and ", " .. show.count(dataset.graphs, "graph") or "",
    options.seed, native.limits.dtype,
    trained.figures.runs > 1 and " The charts are of the run that validated best." or "")
  return "<!DOCTYPE html>\n" .. tag("html", {
    lang = "en",
    tag("head", {
      tag("meta", { charset = "utf-8" }), tag("meta", { name = "viewport", content = "width=device-width" }),
      tag("meta", { http_equiv = "Content-Security-Policy",
        content = "default-src 'none'; style-src 'unsafe-inline'" }),
      tag("title", { title }), tag("style", { STYLE }),
    }),
    tag("body", {
      tag("h1", { title }), tag("p", { about, " ", table.concat(options.arguments or {}, " ") }), headline(trained),
      tag("main", {
        curves(trained), embeddings(compiled), errors_made(trained), adjacency(compiled.trainer), timed,
        section("Model", { tag("pre", { model.text(compiled.model) }) }, true),
      }),
    }),
  }).text .. "\n"
end
