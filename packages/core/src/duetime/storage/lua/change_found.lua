#!lua flags=allow-oom
-- Cancels, promotes or reschedules jobs that a scan found, if they are still as it saw them.
-- ARGV: verb, when, then the members
-- Returns: how many it changed
--include changes
local scores = redis.call('ZMSCORE', keys.due, unpack(ARGV, 3))
local members = {}
for i = 1, #scores do
  if scores[i] then members[#members + 1] = ARGV[i + 2] end
end
return change(ARGV[1], members, ARGV[2])
