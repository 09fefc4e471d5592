-- Schedule entries. Each is a hash; `entries` names them, and `entries:next` says when the
-- daemon must next look at each. Every change raises the entry's revision.
--include history
local entries_next, entries_transient = keys.entries .. ':next', keys.entries .. ':transient'
local entries_broken = keys.entries .. ':broken'
local REMEMBER_MS = 24 * 3600 * 1000

local function source_key(source) return keys.entries .. ':from:' .. source end

local function changed(name)
  redis.call('HINCRBY', keys.entry .. name, 'revision', 1)
  redis.call('ZADD', entries_next, 0, name)
  redis.call('ZREM', entries_broken, name)
  expect_success(name)
end

-- What is left lets an entry that comes back resume where it was.
local function remove_entry(name)
  local entry = keys.entry .. name
  local source, paused = unpack(redis.pcall('HMGET', entry, 'source', 'paused'))
  for _, index in ipairs({entries_next, entries_expected, entries_transient, entries_broken}) do
    redis.call('ZREM', index, name)
  end
  if source then
    redis.call('SREM', source_key(source), name)
    redis.call('HDEL', entry, 'source', 'definition', 'expect')
    redis.call('HSET', entry, 'removed_at', digits(now))
    redis.pcall('HINCRBY', entry, 'revision', 1)
  end
  if not paused then redis.call('PEXPIRE', entry, REMEMBER_MS) end
  redis.call('PEXPIRE', keys.history .. name, REMEMBER_MS)
  redis.call('DEL', keys.also_active .. name)
  return redis.call('ZREM', keys.entries, name)
end

-- The order of these fields is that of `decode_entry` in stored_entry.py.
local READ_FIELDS = {'definition', 'source', 'zone', 'revision', 'anchor', 'cursor', 'quiet_until', 'paused',
  'succeeded', 'succeeded_at', 'horizon', 'backfills', 'other_env', 'backfilled', 'job'}

local function read_entry(name, history_rows)
  local fields = redis.pcall('HMGET', keys.entry .. name, unpack(READ_FIELDS))
  if fields.err then fields = {} end
  local last = #READ_FIELDS
  fields[last] = fields[last] and redis.call('HGET', keys.jobs, fields[last]) -- the job's own queue
  for i = 1, last do fields[i] = fields[i] or '' end
  local rows = history_rows > 0 and redis.pcall('LRANGE', keys.history .. name, -history_rows, -1) or {}
  fields[last + 1] = name
  fields[last + 2] = rows.err and {rows.err} or rows -- an error is not a row, so the entry reads as broken
  return fields
end

-- Starts an entry's timing now, or at its cursor if that is later. Returns that time.
local function start_from_now(name, cursor)
  local start = digits(math.max(now, tonumber(cursor) or 0))
  redis.call('HSET', keys.entry .. name, 'anchor', start, 'cursor', start, 'quiet_until', start)
  redis.call('HDEL', keys.entry .. name, 'next')
  return start
end

-- Gives a run its history row and returns its payload. `run` is the text on either side of the row's number.
local function start_run(name, kind, due, ref, run)
  local row = add_row(name, {due, due, 1, 'queued', kind, ref})
  return dated(digits(due), ',"ref":"' .. ref .. run[1] .. row .. run[2])
end
