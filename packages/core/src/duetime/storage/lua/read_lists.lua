#!lua flags=no-writes
-- ARGV: the kind of list
-- Returns: Redis's time, and (name, length, 1 if paused, the first job's time or 0) for each list
--include keys
--include clock
--include payload
local kind = ARGV[1]
local names = kind == 'queue' and redis.call('SUNION', lists_key(kind), keys.paused)
  or redis.call('SMEMBERS', lists_key(kind))
local lists = {}
for i, name in ipairs(names) do
  local key = list_key(kind .. ':' .. name)
  local length = redis.pcall('LLEN', key)
  if type(length) == 'table' then length = 0 end
  local first = length > 0 and redis.call('LINDEX', key, 0)
  local paused = kind == 'hooks' and 0 or redis.call('SISMEMBER', keys.paused, name)
  lists[i] = {name, length, paused, first and is_ours(first) and at_of(first) or 0}
end
return {now, lists}
