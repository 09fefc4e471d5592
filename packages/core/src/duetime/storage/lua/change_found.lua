#!lua flags=allow-oom
-- Cancels, promotes or reschedules jobs that a scan found, if they are still as it saw them.
-- ARGV: verb, when, the sweep's token, '1' if this ends the sweep, then the members
-- Returns: how many it changed
--include changes
--include sweep
local verb, members = ARGV[1], {}
local scores = #ARGV > 4 and redis.call('ZMSCORE', keys.due, unpack(ARGV, 5)) or {}
for i = 1, #scores do
  if scores[i] then members[#members + 1] = ARGV[i + 4] end
end
if verb ~= 'cancel' then members = not_yet_swept(members, ARGV[3], ARGV[4] == '1') end
return change(verb, members, ARGV[2])
