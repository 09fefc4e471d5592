#!lua flags=allow-oom
-- Cancels, promotes or reschedules one delayed job. A permanent id is cancelled in any state.
-- ARGV: id, verb, when
-- Returns: 1 if it did
--include changes
--include permanent
local id, verb, when = ARGV[1], ARGV[2], ARGV[3]
local member = member_by_id(id)
if member or verb ~= 'cancel' then return change(verb, {member}, when) end
local failed = redis.call('HGET', failure_payloads, id)
if failed and not permanent_id_of(failed) then return 0 end
return revoke(id) and 1 or 0
