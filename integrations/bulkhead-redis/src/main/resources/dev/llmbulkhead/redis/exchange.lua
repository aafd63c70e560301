-- One exchange with a replica. Exchange.java writes the arguments and Reply.java reads the result.
--
--   ARGV[2]  a header, then settlements, then demands
--   ARGV[3]  on joining or leaving: JSON with the replica's lease and its view of the quota
--   ARGV[4]  the revision of the terms that it offers, and ARGV[5] those terms
--
-- A step carries changes, and counts only if it is the very next of its replica. Whatever upsets
-- that (a repeat, a lapsed lease, a restart, a failover) is answered with an empty string, and the
-- replica joins again. A join carries totals, so it is right whatever came before.

local STEP, JOIN, LEAVE = 0, 1, 2
local LONGEST_RECOVERY, SHORTEST_LIFE = 5e6, 3600e6

local request = ARGV[2]
local kind, stops_waiting, seq, known_stamp, slot_change, token_change, pause, settlements, demands,
  at = unpack_at('<BBdddddI4I4', request)
local sweeps, has_news = now >= sweep_at or kind ~= STEP, false
local was_forgotten = not me or me.expires <= now

local function leave_line(id)
  local index = place_of(id)
  if index then
    table.remove(line, index)
  end
end

local function hold(more_slots, more_tokens)
  me.slots, me.tokens = me.slots + more_slots, me.tokens + more_tokens
  slots, tokens = slots + more_slots, tokens + more_tokens
end

local function charge(cost, granted_at)
  for _, a in ipairs(allowances) do
    if cost[a.meter] ~= 0 then
      book(a, cost[a.meter], granted_at)
    end
  end
  for meter = 1, 4 do
    me.spent[meter] = me.spent[meter] + cost[meter]
  end
end

if (me and seq <= me.seq) or (kind == STEP and (was_forgotten or seq > me.seq + 1))
  or (kind == LEAVE and not stored[1]) then
  return ''
end

-- Higher terms replace those in force. What was spent of an allowance stays spent.
if ARGV[4] and ARGV[4] > (redis.call('HGET', KEY, 'revision') or '') then
  local terms, before = cjson.decode(ARGV[5]).enforced, {}
  for _, a in ipairs(allowances) do
    before[a.name] = a
  end
  max_slots, budget, reserve = terms.slots, terms.budget, terms.reserve
  refunds, allowances = terms.refunds and 1 or 0, terms.allowances
  for _, a in ipairs(allowances) do
    local old = before[a.name]
    a.spent, a.as_of, a.slices = 0, now, a.windowed and ''
    if old and old.slices and a.slices then
      a.spent, a.slices = old.spent, old.slices
    elseif old and old.spent > 0 then
      -- A sharp cut must not turn a moment's use of the old rate into hours of debt.
      local most = a.amount > 0 and a.capacity + max(a.amount, old.spent - old.capacity) or NEVER
      book(a, math.ceil(min(old.spent, most)), 0)
    end
  end
  redis.call('HSET', KEY, 'revision', ARGV[4], 'terms', ARGV[5])
  stamp, sweeps, has_news = max(now, stamp + 1), true, true
end

local joining = kind ~= STEP and cjson.decode(ARGV[3])
if joining then
  -- Book what the replica has spent that we have not heard of, as far as it has not come back by
  -- now. If the hash is new, that includes the replica's share of what the old one had booked.
  local heard = me and me.spent or (joining.generation == generation and joining.heard)
  for _, a in ipairs(allowances) do
    local unheard = heard and joining.spent[a.meter] - heard[a.meter] or NEVER
    local change = min(unheard, joining.owed[a.name] or (kind == LEAVE and heard and NEVER or 0))
    if change ~= 0 then
      book(a, change, 0)
    end
  end
  me = {lease = joining.lease, slots = 0, tokens = 0, spent = joining.spent}
  leave_line(ME)
end
me.seq = seq
hold(slot_change, token_change)

-- Drop the replicas whose lease has run out, and count the totals afresh.
local life
if sweeps then
  replicas, slots, tokens, sweep_at = 1, me.slots, me.tokens, now + me.lease
  life = max(SHORTEST_LIFE, 3 * me.lease)
  for _, field in ipairs(redis.call('HKEYS', KEY)) do
    local other = field ~= ME and string.sub(field, 1, 2) == 'r:'
      and read_replica(redis.call('HGET', KEY, field))
    if other and other.expires <= now then
      redis.call('HDEL', KEY, field)
      leave_line(field)
    elseif other then
      replicas, slots, tokens = replicas + 1, slots + other.slots, tokens + other.tokens
      sweep_at, life = min(sweep_at, other.expires), max(life, 3 * other.lease)
    end
  end
  for _, a in ipairs(allowances) do
    life = max(life, 2 * a.span + 2 * me.lease)
  end
end

if kind == JOIN then
  -- Replicas that this one knew and we do not may be about to restore what they hold.
  if was_forgotten and joining.replicas > replicas and now >= recover_by then
    expected, recover_by = joining.replicas, now + min(me.lease, LONGEST_RECOVERY)
  end
  if replicas >= expected then
    recover_by = 0
  end
end

if pause > 0 and now + pause > paused_until then
  paused_until, has_news = now + pause, true
end

for _ = 1, settlements do
  local granted_at, c1, c2, c3, c4
  granted_at, c1, c2, c3, c4, at = unpack_at('<ddddd', request, at)
  charge({c1, c2, c3, c4}, granted_at)
end

if stops_waiting == 1 then
  local _, place = place_of(ME)
  if place and place.kind <= CALLED then
    leave_line(ME)
  end
end

local verdicts, lined_up = {}, false
for i = 1, demands do
  local need_slots, high, patience, need_tokens, c1, c2, c3, c4
  need_slots, high, patience, need_tokens, c1, c2, c3, c4, at = unpack_at('<BBBddddd', request, at)
  local need = {c1, c2, c3, c4, slots = need_slots, tokens = need_tokens, high = high,
    patience = patience}
  local lacks, wait, sure_wait = own_obstacles(need)
  if lacks == 0 and wait == 0 then
    hold(need_slots, need_tokens)
    charge(need, now)
    grants = grants + 1
    local index, place = place_of(ME)
    if index and place.slots == need_slots and not lined_up then
      table.remove(line, index)
    end
  elseif not lined_up then
    lined_up = line_up(need, lacks)
  end
  verdicts[i] = pack('<Bdd', lacks, wait, sure_wait)
end

if kind == LEAVE then
  redis.call('HDEL', KEY, ME)
  me, replicas = nil, replicas - 1
end

local must_wait = line[1] and call_up()
save()
if life then
  redis.call('PEXPIRE', KEY, string.format('%.0f', life / 1000))
end
if has_news then
  redis.pcall('PUBLISH', KEY, '*')
end

local reply = pack('<BdddddddI4', must_wait and 1 or 0, now, generation, stamp, replicas, slots,
  tokens, paused_until, #allowances)
for _, a in ipairs(allowances) do
  reply = reply .. pack('<d', a.spent)
end
return reply .. table.concat(verdicts) .. (stamp ~= known_stamp and redis.call('HGET', KEY, 'terms') or '')
