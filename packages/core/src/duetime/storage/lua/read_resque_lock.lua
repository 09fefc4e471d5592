#!lua flags=no-writes
-- ARGV: the lock's name
-- Returns: its holder, unless that is nobody or a stand-in
--include resque
local holder, stand_in = resque_holder(ARGV[1])
return not stand_in and holder
