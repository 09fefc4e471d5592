#!lua flags=allow-oom
-- ARGV: the format version that this release writes
-- Returns: the version in force
--include keys
local stored = redis.call('GET', keys.format)
if not stored then redis.call('SET', keys.format, ARGV[1]) end
return stored or ARGV[1]
