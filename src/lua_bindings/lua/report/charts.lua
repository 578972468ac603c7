-- A report's charts, as SVG.
local tag = require("report.html").tag

local charts = {}

-- Okabe and Ito's colours, which most colour-blind readers tell apart, and five more.
local COLOURS = {
  "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#b8a800", "#6a3d9a", "#8c564b", "#17becf",
  "#e7298a", "#333333",
}
charts.COLOUR_COUNT = #COLOURS

local WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 440, 290, 52, 10, 14, 38

---@param index integer counted from 0; any other is grey
---@return string
function charts.colour(index)
  return COLOURS[index + 1] or "#b0b0b0"
end

---@param value number?
---@return boolean
local function is_finite(value)
  return value ~= nil and math.abs(value) < math.huge
end

---@class Axis
---@field ticks number[]
---@field place fun(value: number): number

---Its ticks are 1, 2 or 5 times a power of ten apart.
---@param values number[]
---@param from number
---@param to number
---@param least_step number
---@return Axis
local function new_axis(values, from, to, least_step)
  local low, high = math.huge, -math.huge
  for _, value in ipairs(values) do low, high = math.min(low, value), math.max(high, value) end
  if low > high then low, high = 0, 1 end
  local spare = math.max((high - low) * 0.03, math.abs(high) * 1e-4, high == low and math.max(least_step, 1e-3) or 0)
  low, high = low - spare, high + spare
  local rough = math.max((high - low) / 6, least_step)
  local step = 10.0 ^ math.floor(math.log(rough, 10))
  step = step * (rough <= step and 1 or rough <= 2 * step and 2 or rough <= 5 * step and 5 or 10)
  local ticks = {}
  for i = math.ceil(low / step), math.floor(high / step) do ticks[#ticks + 1] = i * step + 0.0 end
  return { ticks = ticks, place = function(value) return from + (value - low) / (high - low) * (to - from) end }
end

---@class Plot
---@field title string for those who cannot see it
---@field x_label string
---@field y_label string?
---@field has_whole_x boolean?

---@param plot Plot
---@param points { x: number, y: number }[] all that it is to hold
---@param draw fun(x: (fun(value: number): number), y: (fun(value: number): number)): table
---@return Markup
local function frame(plot, points, draw)
  local xs, ys, marks = {}, {}, {}
  for i, point in ipairs(points) do xs[i], ys[i] = point.x, point.y end
  local right, bottom = WIDTH - RIGHT, HEIGHT - BOTTOM
  local x, y = new_axis(xs, LEFT, right, plot.has_whole_x and 1 or 0), new_axis(ys, bottom, TOP, 0)
  for _, tick in ipairs(x.ticks) do
    marks[#marks + 1] = tag("text", { x = x.place(tick), y = bottom + 15, class = "middle", ("%.7g"):format(tick) })
  end
  for _, tick in ipairs(y.ticks) do
    local at = y.place(tick)
    marks[#marks + 1] = tag("line", { x1 = LEFT, x2 = right, y1 = at, y2 = at, class = "rule" })
    marks[#marks + 1] = tag("text", { x = LEFT - 6, y = at + 4, class = "end", ("%.5g"):format(tick) })
  end
  local turned = ("translate(11 %d) rotate(-90)"):format((TOP + bottom) // 2)
  return tag("svg", {
    viewBox = ("0 0 %d %d"):format(WIDTH, HEIGHT), role = "img", aria_label = plot.title, marks,
    tag("text", { x = (LEFT + right) // 2, y = HEIGHT - 4, class = "middle", plot.x_label }),
    tag("text", { transform = turned, class = "middle", plot.y_label }), draw(x.place, y.place),
  })
end

---Of more than a chart can show, the lowest and the highest of each stretch, so that no spike is lost.
---@param points { x: number, y: number }[]
---@return { x: number, y: number }[]
local function thinned(points)
  local kept, stretch = {}, math.max(1, #points // WIDTH)
  for first = 1, #points, stretch do
    local low, high = first, first
    for i = first, math.min(first + stretch - 1, #points) do
      if points[i].y < points[low].y then low = i end
      if points[i].y > points[high].y then high = i end
    end
    kept[#kept + 1] = points[math.min(low, high)]
    if low ~= high then kept[#kept + 1] = points[math.max(low, high)] end
  end
  return kept
end

---@param points { x: number, y: number? }[]
---@return table[]
local function finite(points)
  local kept = {}
  for _, point in ipairs(points) do
    if is_finite(point.x) and is_finite(point.y) then kept[#kept + 1] = point end
  end
  return kept
end

---@param plot Plot
---@param series { colour: integer, points: table[] }[]
---@param marked number? an x
---@return Markup
function charts.lines(plot, series, marked)
  local all, shown = {}, {}
  for i, one in ipairs(series) do
    shown[i] = thinned(finite(one.points))
    table.move(shown[i], 1, #shown[i], #all + 1, all)
  end
  return frame(plot, all, function(x, y)
    local is_marked = marked and all[1] and marked >= all[1].x
    local mark = is_marked and x(marked --[[@as number]])
    local line = mark and tag("line", { x1 = mark, x2 = mark, y1 = TOP, y2 = HEIGHT - BOTTOM, class = "mark" })
    local drawn = { line or "" }
    for i, points in ipairs(shown) do
      local places = {}
      for k, point in ipairs(points) do places[k] = ("%.1f,%.1f"):format(x(point.x), y(point.y)) end
      places[2] = places[2] or places[1] -- a line of no length is a dot
      drawn[i + 1] = tag("polyline", { points = table.concat(places, " "), stroke = charts.colour(series[i].colour) })
    end
    return drawn
  end)
end

---@param plot Plot
---@param points { x: number, y: number, label: integer? }[]
---@return Markup
function charts.scatter(plot, points)
  points = finite(points)
  return frame(plot, points, function(x, y)
    local dots, radius = {}, #points > 500 and 1.8 or 3
    for i, point in ipairs(points) do
      dots[i] = tag("circle", { cx = x(point.x), cy = y(point.y), r = radius, fill = charts.colour(point.label or 0) })
    end
    return dots
  end)
end

---@param names string[] for the colours from `first` on
---@param first integer?
---@return Markup
function charts.legend(names, first)
  local items = {}
  for i, name in ipairs(names) do
    items[i] = tag("span", { tag("i", { style = "background:" .. charts.colour((first or 0) + i - 1) }), name })
  end
  return tag("p", { class = "legend", items })
end

local SHADES = 6

---Darker with the logarithm of a square's count.
---@param title string
---@param grid Grid
---@return Markup
function charts.grid(title, grid)
  local most, paths, drawn = 1, {}, {}
  for _, count in ipairs(grid) do most = math.max(most, count) end
  local function shade(i)
    return grid[i] == 0 and 0 or math.ceil(SHADES * math.log(grid[i] + 1) / math.log(most + 1) - 1e-9)
  end
  for s = 1, SHADES do paths[s] = {} end
  for row = 0, grid.rows - 1 do
    local first, base = 0, row * grid.columns + 1
    for column = 1, grid.columns do
      local own = shade(base + first)
      if column == grid.columns or shade(base + column) ~= own then
        if own > 0 then table.insert(paths[own], ("M%d %d.5h%d"):format(first, row, column - first)) end
        first = column
      end
    end
  end
  for s, path in ipairs(paths) do drawn[s] = tag("path", { d = table.concat(path), opacity = (s / SHADES) ^ 1.3 }) end
  return tag("svg", {
    viewBox = ("0 0 %d %d"):format(grid.columns, grid.rows), preserveAspectRatio = "none", class = "grid", role = "img",
    aria_label = title, drawn,
  })
end

return charts
