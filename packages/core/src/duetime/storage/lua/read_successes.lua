#!lua flags=no-writes
-- One step through the entries, by name.
-- ARGV: where to start (a bound in `entries`)
-- Returns: the last name read (nil at the end), and the name and time of last success of those that
--          have had one, in turn
--include keys
local STEP = 2000
local names, found = redis.call('ZRANGEBYLEX', keys.entries, ARGV[1], '+', 'LIMIT', 0, STEP), {}
for _, name in ipairs(names) do
  local at = redis.pcall('HGET', keys.entry .. name, 'succeeded_at')
  if type(at) == 'string' and tonumber(at) then found[#found + 1], found[#found + 2] = name, tonumber(at) end
end
return {names[STEP] or false, found}
