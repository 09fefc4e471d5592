#!lua flags=allow-oom
-- ARGV: the format version that this release writes
-- Returns: the version in force
--include keys
redis.call('EXISTS', prefix, keys.format) -- a cluster refuses this unless the prefix has its hash tag
local stored = redis.call('GET', keys.format)
if not stored then redis.call('SET', keys.format, ARGV[1]) end
return stored or ARGV[1]
