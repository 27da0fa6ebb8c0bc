-- Runs the case in ARGV[1], an expression list or a block, and returns its
-- results or its error as one line of text. Real Redis and the engine both run it.
local function show(v, depth)
  local kind = type(v)
  if kind == 'string' then
    if #v > 400 then v = v:sub(1, 200) .. '...' .. #v .. '...' .. v:sub(-100) end
    return '"' .. v:gsub('[%z\1-\31\\\127-\255]', function(c) return '\\' .. c:byte() end) .. '"'
  elseif kind == 'number' then
    return v == v and string.format('%.17g', v) or 'nan'
  elseif kind == 'nil' or kind == 'boolean' then
    return tostring(v)
  elseif kind ~= 'table' or depth > 4 then
    return kind
  end
  local list, rest = {}, {}
  for i, item in ipairs(v) do list[i] = show(item, depth + 1) end
  for key, item in pairs(v) do
    if type(key) ~= 'number' or not list[key] then
      rest[#rest + 1] = show(key, depth + 1) .. '=' .. show(item, depth + 1)
    end
  end
  table.sort(rest)
  for _, item in ipairs(rest) do list[#list + 1] = item end
  return '{' .. table.concat(list, ',') .. '}'
end

local function report(ok, ...)
  local values, out = {...}, {}
  for i = 1, select('#', ...) do out[i] = show(values[i], 1) end
  return (ok and 'ok ' or 'error ') .. table.concat(out, ', ')
end

local chunk, problem = loadstring('return ' .. ARGV[1], '=case')
if not chunk then chunk, problem = loadstring(ARGV[1], '=case') end
if not chunk then return report(false, problem) end
local result = report(xpcall(chunk, function(e) return e end))

-- Redis keeps these settings from one script to the next.
cjson.encode_sparse_array(false, 2, 10)
cjson.encode_max_depth(1000)
cjson.decode_max_depth(1000)
cjson.encode_number_precision(14)
cjson.encode_keep_buffer(true)
cjson.encode_invalid_numbers(false)
cjson.decode_invalid_numbers(true)
cjson.decode_array_with_array_mt(false)
return result
