#!lua flags=no-writes
-- One step of a search through the delayed jobs, by due time.
-- ARGV: from and to (bounds in `due`), how many are wanted, and JSON of {job, queue, match, terms}.
--       A job must hold one spelling of every term; '' is any job, queue or match.
-- Returns: the last member read (nil at the end), and the members found. A match with few jobs is
--          read from its index instead, whole and in no order.
--include delayed
local MAX_JOBS, MAX_BYTES, MAX_INDEXED = 2500, 1000000, 500
local wanted, search = tonumber(ARGV[3]), cjson.decode(ARGV[4])
local job, queue, alike, terms = search.job, search.queue, search.match, search.terms
local find, lower = string.find, string.lower
local bytes = 0

local function holds_terms(text)
  for i = 1, #terms do
    local spellings, held = terms[i], nil
    for j = 1, #spellings do held = held or find(text, spellings[j], 1, true) end
    if not held then return false end
  end
  return true
end

-- Names and arguments only: a search for 17 must not find a due time, nor one for 'queue' every job.
local function searchable(payload)
  local _, arguments = find(payload, ',"args":', NAMES_START, true)
  local parts = {permanent_id_of(payload) or '', queue_of(payload), job_of(payload), run_of(payload) or ''}
  return table.concat(parts, '\n') .. '\n' .. (arguments and sub(payload, arguments + 1, -2) or '')
end

local function passes(member)
  if alike ~= '' and match_of(member) ~= alike then return false end
  if queue ~= '' and queue_of(member) ~= queue then return false end
  if job ~= '' and job_of(member) ~= job then return false end
  if #terms == 0 then return true end
  local payload = whole(member)
  bytes = bytes + #payload
  return holds_terms(lower(payload)) and holds_terms(lower(searchable(payload)))
end

local found = {}
if alike ~= '' and #terms == 0 and redis.call('HLEN', keys.due_alike .. alike) <= MAX_INDEXED then
  local stamps = redis.call('HKEYS', keys.due_alike .. alike)
  local first = redis.call('HGET', keys.due_index, alike)
  if first then stamps[#stamps + 1] = sub(first, 14) end
  for _, stamp in ipairs(stamps) do
    local member = member_by_ref(stamp .. alike)
    if member and passes(member) then found[#found + 1] = member end
  end
  return {false, found}
end

local members = redis.call('ZRANGEBYLEX', keys.due, ARGV[1], ARGV[2], 'LIMIT', 0, MAX_JOBS)
for i = 1, #members do
  if passes(members[i]) then found[#found + 1] = members[i] end
  if i == MAX_JOBS or #found == wanted or bytes > MAX_BYTES then return {members[i], found} end
end
return {false, found}
