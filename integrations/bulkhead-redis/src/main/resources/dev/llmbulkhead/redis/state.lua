-- The script is state.lua, quota.lua, pauses.lua, recovery.lua, line.lua and exchange.lua, in that
-- order. It keeps one hash:
--
--   state     totals and limits, then the allowances, then the line
--   terms     the limits as JSON, for replicas to adopt
--   revision  their revision, in 19 digits: a Lua number would round a large one
--   r:<id>    a replica's lease and what it holds
--   notes     the last reset, the last pause, and which allowances are advisory
--   pauses    see pauses.lua
--   restored  see recovery.lua
--
-- The script of release 0.1.0 may run on the same hash. It rewrites the first three fields and its
-- own replicas' records, so their layout is fixed. It leaves all other fields alone.
--
-- Records are packed, as converting numbers to text would take longer than all the rest.
-- Times are microseconds on the server's clock. A cost is a list with one figure for each meter; a
-- need is a cost that also has the slots, tokens, priority and patience of a call.

local KEY, ME = KEYS[1], ARGV[1]
local STATE = '<dddddBddddddddI4'
local REPLICA = '<ddddddddd'
local NOTES = '<dddI4c0'
local ALLOWANCE = '<I4c0BBdddddI4c0'
local PLACE = '<I4c0BBBBBdddddddd'
local NEVER = 1e18
local min, max, pack, unpack_at = math.min, math.max, struct.pack, struct.unpack

local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local stored = redis.call('HMGET', KEY, 'state', ME, 'notes')

-- The generation tells replicas that the hash is not the one they knew, and the stamp that the
-- terms have changed. Until recover_by, some of the expected replicas have yet to restore their holds.
local generation, stamp, max_slots, budget, reserve, refunds = now, 0, 0, NEVER, 0, 0
local replicas, slots, tokens, sweep_at, paused_until, expected, recover_by = 0, 0, 0, 0, 0, 0, 0
local grants, allowances, line = 0, {}, {}

if stored[1] then
  local state, count, at = stored[1]
  generation, stamp, max_slots, budget, reserve, refunds, replicas, slots, tokens, sweep_at,
    paused_until, expected, recover_by, grants, count, at = unpack_at(STATE, state)
  for i = 1, count do
    local name, meter, windowed, capacity, amount, span, spent, as_of, slices
    name, meter, windowed, capacity, amount, span, spent, as_of, slices, at =
      unpack_at(ALLOWANCE, state, at)
    allowances[i] = {name = name, meter = meter, capacity = capacity, amount = amount, span = span,
      spent = spent, as_of = as_of, slices = windowed == 1 and slices}
  end
  while at <= #state do
    local id, kind, need_slots, high, patience, knows_wait, need_tokens, c1, c2, c3, c4, ends,
      noted_at, noted_grants
    id, kind, need_slots, high, patience, knows_wait, need_tokens, c1, c2, c3, c4, ends,
      noted_at, noted_grants, at = unpack_at(PLACE, state, at)
    if ends > now then
      line[#line + 1] = {c1, c2, c3, c4, id = id, kind = kind, slots = need_slots, high = high,
        patience = patience, knows_wait = knows_wait, tokens = need_tokens, ends = ends,
        noted_at = noted_at, noted_grants = noted_grants}
    end
  end
end

local reset_at, last_pause_at = 0, 0

if stored[3] then
  local noted_stamp, advisory
  noted_stamp, reset_at, last_pause_at, advisory = unpack_at(NOTES, stored[3])
  for i, a in ipairs(allowances) do
    a.advisory = noted_stamp == stamp and string.sub(advisory, i, i) == '1'
  end
end

local function read_replica(record)
  local expires, lease, seq, held_slots, held_tokens, c1, c2, c3, c4, at = unpack_at(REPLICA, record)
  return {expires = expires, lease = lease, seq = seq, slots = held_slots, tokens = held_tokens,
    spent = {c1, c2, c3, c4}, told_at = at <= #record and unpack_at('<d', record, at) or 0}
end

local me = stored[2] and read_replica(stored[2])

local function save()
  local advisory = ''
  local parts = {pack(STATE, generation, stamp, max_slots, budget, reserve, refunds, replicas, slots,
    tokens, sweep_at, paused_until, expected, recover_by, grants, #allowances)}
  for _, a in ipairs(allowances) do
    local slices = a.slices or ''
    advisory = advisory .. (a.advisory and '1' or '0')
    parts[#parts + 1] = pack(ALLOWANCE, #a.name, a.name, a.meter, a.slices and 1 or 0, a.capacity,
      a.amount, a.span, a.spent, a.as_of, #slices, slices)
  end
  for _, p in ipairs(line) do
    parts[#parts + 1] = pack(PLACE, #p.id, p.id, p.kind, p.slots, p.high, p.patience, p.knows_wait,
      p.tokens, p[1], p[2], p[3], p[4], p.ends, p.noted_at, p.noted_grants)
  end
  local notes = pack(NOTES, stamp, reset_at, last_pause_at, #advisory, advisory)
  if notes ~= stored[3] then
    redis.call('HSET', KEY, 'notes', notes)
  end
  local state = table.concat(parts)
  if me then
    local spent = me.spent
    redis.call('HSET', KEY, 'state', state, ME, pack(REPLICA, now + me.lease, me.lease, me.seq,
      me.slots, me.tokens, spent[1], spent[2], spent[3], spent[4]) .. pack('<d', last_pause_at))
  else
    redis.call('HSET', KEY, 'state', state)
  end
end

