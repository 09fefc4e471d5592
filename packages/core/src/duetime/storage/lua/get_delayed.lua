#!lua flags=no-writes
-- ARGV: id
-- Returns: the delayed job's payload, or nil
--include delayed
local member = member_by_id(ARGV[1])
return member and whole(member)
