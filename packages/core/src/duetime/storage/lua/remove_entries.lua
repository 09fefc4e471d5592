#!lua flags=allow-oom
-- Removes entries for good: set again, they start afresh.
-- ARGV: 'name' and a name, or 'transient' and a time, for those not kept that a daemon saw before it
-- Returns: the names removed
--include entries
local names = ARGV[1] == 'name' and {ARGV[2]}
  or redis.call('ZRANGEBYSCORE', entries_transient, '-inf', '(' .. ARGV[2], 'LIMIT', 0, 200)
local removed = {}
for _, name in ipairs(names) do
  if remove_entry(name) == 1 then removed[#removed + 1] = name end
  redis.call('DEL', keys.entry .. name, keys.history .. name)
end
return removed
