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
local function read_entry(name, history_rows)
  local fields = redis.pcall('HMGET', keys.entry .. name, 'definition', 'source', 'zone', 'revision', 'anchor',
    'cursor', 'quiet_until', 'paused', 'succeeded', 'succeeded_at', 'horizon', 'backfills', 'other_env', 'backfilled', 'job')
  if fields.err then fields = {} end
  local job = fields[15]
  fields[15] = job and redis.call('HGET', keys.jobs, job)
  for i = 1, 15 do fields[i] = fields[i] or '' end
  fields[16] = name
  fields[17] = history_rows > 0 and redis.pcall('LRANGE', keys.history .. name, -history_rows, -1) or {}
  if fields[17].err then fields[17] = {fields[17].err} end -- not a row, so the entry reads as broken
  return fields
end

-- Gives a run its history row and returns its payload. `run` is the text on either side of the row's number.
local function start_run(name, kind, due, ref, run)
  local row = add_row(name, {due, due, 1, 'queued', kind, ref})
  return dated(digits(due), ',"ref":"' .. ref .. run[1] .. row .. run[2])
end
