-- The usage store's script is usage-accounts.lua, usage-recovery.lua and usage-exchange.lua, in
-- that order. Its keys are listed in UsageKeys.java. This part keeps accounts, each of which is one
-- packed string:
--
--   account  the plan, the tenant's own limits, then its counts
--   count    the counter's name, until when to keep it, the sum of its slices, the slices, the holds
--   slice    when it lapses, and its amount; the oldest is first
--   hold     whose lease it is under, and its amount
--
-- Times are epoch milliseconds. What has lapsed is judged by the asking bulkhead's clock, but
-- nothing is deleted before the server's clock agrees, so one wrong clock cannot wipe an account.
--
-- A double is exact only up to 2^53, so an amount is two numbers, low + high * 2^32. They may be
-- added and subtracted part by part, and the sign of low + high * WORD is always right.

local COUNT, SLICE, HOLD, TEXT = '<I4c0dI4dI4c0I4c0', '<dI4i4', '<c16dI4i4', '<I4c0'
local SLICE_SIZE, HOLD_SIZE, MOST_SLICES = 16, 32, 130
-- How the names of some counts begin, which usage-recovery.lua explains.
local ADDED, WAS_RESET, WAS_LIMITED = '~', '!', '='
local NO_ACCOUNT = '\0\0\0\0\0\0\0\0'
local WORD, DAY = 2 ^ 32, 86400000
local MOST_LOW, MOST_HIGH = 4e18 % WORD, math.floor(4e18 / WORD)
local min, max, floor, sub = math.min, math.max, math.floor, string.sub
local pack, unpack_at = struct.pack, struct.unpack

local REPLICAS, ME = KEYS[1], ARGV[1]
local REPLICA = '<ddd'
local clock = redis.call('TIME')
local server_now = clock[1] * 1000 + floor(clock[2] / 1000)

local function carried(low, high)
  local rest = low % WORD
  return rest, high + (low - rest) / WORD
end

local function bounded(low, high)
  if low + high * WORD < 0 then
    return 0, 0
  elseif low - MOST_LOW + (high - MOST_HIGH) * WORD > 0 then
    return MOST_LOW, MOST_HIGH
  end
  return carried(low, high)
end

-- The number of the lease that each replica has now; false if it has none.
local leases = {}

local function lease_of(replica)
  if leases[replica] == nil then
    local record = redis.call('HGET', REPLICAS, replica)
    leases[replica] = false
    if record then
      local _, lease, ends = unpack_at(REPLICA, record)
      leases[replica] = ends > server_now and lease
    end
  end
  return leases[replica]
end

local function new_count(name, keep, low, high, slices)
  return {name = name, keep = keep, low = low, high = high, slices = slices, my_low = 0, my_high = 0}
end

-- Drops the holds of leases that have ended, and sets this replica's apart from the others'.
local function sort_holds(account, count, holds)
  for at = 1, #holds, HOLD_SIZE do
    local replica, lease, low, high = unpack_at(HOLD, holds, at)
    if lease ~= lease_of(replica) then
      account.changed = true
    elseif replica == ME then
      count.my_low, count.my_high = low, high
    else
      local others = count.others or {holds = '', low = 0, high = 0}
      others.holds = others.holds .. sub(holds, at, at + HOLD_SIZE - 1)
      others.low, others.high, count.others = others.low + low, others.high + high, others
    end
  end
end

local function parsed(stored)
  local plan, limits, at = unpack_at('<I4c0I4c0', stored == '' and NO_ACCOUNT or stored)
  local account = {stored = stored, plan = plan, limits = limits, changed = false}
  while at <= #stored do
    local name, keep, low, high, slices, holds
    name, keep, low, high, slices, holds, at = unpack_at(COUNT, stored, at)
    local count = new_count(name, keep, low, high, slices)
    account[#account + 1] = count
    if holds ~= '' then
      sort_holds(account, count, holds)
    end
  end
  return account
end

-- Keys that are not accounts read as missing.
local accounts, stored_accounts = {}, redis.call('MGET', unpack(KEYS))

local function account_at(index)
  accounts[index] = accounts[index] or parsed(stored_accounts[index] or '')
  return accounts[index]
end

local function find(account, name)
  for i = 1, #account do
    if account[i].name == name then
      return account[i]
    end
  end
end

local function count_to_change(account, name)
  local count = find(account, name)
  if not count then
    count = new_count(name, 0, 0, 0, '')
    account[#account + 1] = count
  end
  account.changed = true
  return count
end

-- Returns what has not lapsed by now.
local function spent_at(count, counter, now)
  if not count then
    return 0, 0
  end
  local slices, low, high, kept_from = count.slices, count.low, count.high, 1
  for at = 1, #slices, SLICE_SIZE do
    local due, slice_low, slice_high = unpack_at(SLICE, slices, at)
    if due > now then
      break
    end
    low, high = low - slice_low, high - slice_high
    if due + counter.grace <= min(now, server_now) or #slices - at > MOST_SLICES * SLICE_SIZE then
      kept_from, count.low, count.high = at + SLICE_SIZE, low, high
    end
  end
  if kept_from > 1 then
    count.slices = sub(slices, kept_from)
  end
  return bounded(low, high)
end

local function newest_due(count)
  return count.slices == '' and 0 or unpack_at('<d', count.slices, #count.slices - SLICE_SIZE + 1)
end

-- Brings back the slices of a clock that had run far ahead, or they would block for as long.
local function rewind(account, count, counter, due)
  local latest = max(due, server_now) + DAY + counter.length
  if count.keep > latest and newest_due(count) > latest then
    local low, high = bounded(count.low, count.high)
    count.low, count.high, count.slices = low, high, pack(SLICE, due, low, high)
    count.keep = max(due, server_now + counter.length) + counter.grace
    account.changed = true
  end
end

-- Adds to the slice of due, which lapses in life milliseconds by the clock of whoever asks.
local function add(count, counter, due, life, low, high)
  local slices, width = count.slices, counter.width
  local start = due - due % width
  local at = #slices + 1
  local after, old_low, old_high = at, 0, 0
  while at > 1 do
    local its_due, its_low, its_high = unpack_at(SLICE, slices, at - SLICE_SIZE)
    if its_due < start then
      break
    end
    at = at - SLICE_SIZE
    if its_due < start + width then
      due, old_low, old_high = max(due, its_due), its_low, its_high
      break
    end
    after = at
  end
  low, high = bounded(old_low + low, old_high + high)
  count.slices = (at > 1 and sub(slices, 1, at - 1) or '') .. pack(SLICE, due, low, high)
    .. (after < #slices and sub(slices, after) or '')
  count.low, count.high = count.low + low - old_low, count.high + high - old_high
  count.keep = max(count.keep, max(due, server_now + life) + counter.grace)
end

-- The slices stay, for the running calls that are to be charged to them.
local function reset(count)
  local slices = {}
  for at = 1, #count.slices, SLICE_SIZE do
    slices[#slices + 1] = pack(SLICE, unpack_at('<d', count.slices, at), 0, 0)
  end
  count.slices, count.low, count.high = table.concat(slices), 0, 0
end

-- Own limits are kept as pairs of a scope and a text that only replicas read.
local function set_limits(account, scope, limits)
  local kept, at = limits == '' and '' or pack('<I4c0I4c0', #scope, scope, #limits, limits), 1
  while at <= #account.limits do
    local its_scope, _, after = unpack_at('<I4c0I4c0', account.limits, at)
    kept = kept .. (its_scope == scope and '' or sub(account.limits, at, after - 1))
    at = after
  end
  account.limits, account.changed = kept, true
end

-- Returns the stored form, and until when it is needed. A hold keeps its account for a day.
local function packed(account)
  local counts, keep = '', 0
  for i = 1, #account do
    local count = account[i]
    local holds = count.others and count.others.holds or ''
    if count.my_low + count.my_high > 0 then
      holds = holds .. pack(HOLD, ME, leases[ME], carried(count.my_low, count.my_high))
    end
    if holds ~= '' or count.keep > server_now then
      local low, high = carried(count.low, count.high)
      counts = counts .. pack(COUNT, #count.name, count.name, count.keep, low, high,
        #count.slices, count.slices, #holds, holds)
      if sub(count.name, 1, 1) ~= ADDED then
        keep = max(keep, count.keep, holds == '' and 0 or server_now + DAY)
      end
    end
  end
  local plan, limits = counts == '' and '' or account.plan, account.limits
  local head = #plan + #limits == 0 and NO_ACCOUNT or pack('<I4c0I4c0', #plan, plan, #limits, limits)
  return head .. counts, keep
end

local function lifetime(keep)
  return string.format('%d', keep - server_now)
end

local function save_accounts()
  for index, account in pairs(accounts) do
    if account.changed then
      local stored, keep = packed(account)
      account.stored = stored
      if account.limits ~= '' then
        redis.call('SET', KEYS[index], stored)
      elseif keep > 0 then
        redis.call('SET', KEYS[index], stored, 'PX', lifetime(keep))
      else
        redis.call('DEL', KEYS[index])
        account.stored = ''
      end
    end
  end
end

