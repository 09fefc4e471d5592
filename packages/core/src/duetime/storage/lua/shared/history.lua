-- An entry's history: a bounded list of rows, oldest first. Rows are numbered from the entry's
-- first, and a run carries its row's number.
--include keys
--include clock
--include payload
local HISTORY_ROWS = 1100 -- above the longest catch-up
local DUE, THROUGH, COUNT, OUTCOME, KIND, ID, STARTED, FINISHED, REASON = 1, 2, 3, 4, 5, 6, 7, 8, 9
local entries_expected = keys.entries .. ':expected'

local function add_row(name, row)
  local history, entry = keys.history .. name, keys.entry .. name
  if redis.call('RPUSH', history, cjson.encode(row)) > HISTORY_ROWS then
    local forgotten = cjson.decode(redis.call('LPOP', history))
    if forgotten[THROUGH] > tonumber(redis.call('HGET', entry, 'horizon') or 0) then
      redis.call('HSET', entry, 'horizon', digits(forgotten[THROUGH]))
    end
  end
  return redis.call('HINCRBY', entry, 'rows', 1)
end

-- Due times skipped one after another for the same reason share a row.
local function add_skipped(name, outcome, first, last, count, reason)
  local newest = redis.call('LINDEX', keys.history .. name, -1)
  local row = newest and cjson.decode(newest)
  if row and row[OUTCOME] == outcome and (row[ID] or '') == '' and (row[REASON] or '') == reason then
    row[THROUGH], row[COUNT] = last, row[COUNT] + count
    redis.call('LSET', keys.history .. name, -1, cjson.encode(row))
  else
    add_row(name, {first, last, count, outcome, 'scheduled', '', 0, 0, reason})
  end
end

-- Notes the earliest moment at which the entry can be overdue, so that readers need check only those.
local function expect_success(name)
  local expect, cursor, next_due, succeeded, quiet, paused = unpack(redis.call(
    'HMGET', keys.entry .. name, 'expect', 'cursor', 'next', 'succeeded', 'quiet_until', 'paused'))
  if not expect or paused then return redis.call('ZREM', entries_expected, name) end
  local since = math.max(tonumber(succeeded or 0), tonumber(quiet))
  if next_due and since >= tonumber(cursor) then since = next_due end
  redis.call('ZADD', entries_expected, digits(since + expect), name)
end

local OPEN = {queued = true, retrying = true}

local function write_outcome(name, number, payload, outcome, note)
  local entry = keys.entry .. name
  local rows, active, succeeded = unpack(redis.call('HMGET', entry, 'rows', 'active', 'succeeded'))
  if not rows then return end
  local ref = ref_of(payload)
  if not OPEN[outcome] then
    redis.call('HDEL', keys.also_active .. name, ref)
    if active == ref then redis.call('HDEL', entry, 'active', 'active_names') end
  elseif active ~= ref then
    redis.call('HSET', keys.also_active .. name, ref, match(payload, '^.-,"row":', NAMES_START - 2))
  end

  local index = number - rows - 1
  local stored = index < 0 and redis.call('LINDEX', keys.history .. name, index)
  local row = stored and cjson.decode(stored)
  local due = tonumber(at_of(payload))
  if row and row[ID] == ref then
    due = row[DUE]
    row[OUTCOME], row[REASON] = outcome, note.reason or ''
    row[STARTED], row[FINISHED] = note.started or 0, note.finished or 0
    redis.call('LSET', keys.history .. name, index, cjson.encode(row))
  end
  if outcome == 'succeeded' then
    redis.call('HSET', entry, 'succeeded', digits(math.max(due, tonumber(succeeded or 0))), 'succeeded_at', digits(now))
    expect_success(name)
  end
end

-- Writes what became of a job, if it is a schedule's run. A corrupt entry must not hold the job up.
local function record_run(payload, outcome, note)
  local name, number = run_of(payload)
  if name then pcall(write_outcome, name, number, payload, outcome, note) end
end
