// The headline workloads for folly::coro::Task. They mirror those in ../src/workloads.
//
// With no argument, checks the build and lists what it can run. With one line of that list as
// its argument, runs that workload and prints the figure.

#include <folly/BenchmarkUtil.h>
#include <folly/coro/Baton.h>
#include <folly/coro/BlockingWait.h>
#include <folly/coro/Collect.h>
#include <folly/coro/CurrentExecutor.h>
#include <folly/coro/Task.h>
#include <folly/coro/Timeout.h>
#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/init/Init.h>

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

namespace coro = folly::coro;
using namespace std::chrono_literals;
using u64 = std::uint64_t;
using Task = coro::Task<u64>;
using Handle = folly::SemiFuture<u64>;

// ---- Measuring ----

void require(bool ok, const char* what) {
  if (!ok) {
    std::fprintf(stderr, "bench: %s\n", what);
    std::_Exit(1);
  }
}

u64 opaque(u64 value) {
  folly::makeUnpredictable(value);
  return value;
}

constexpr u64 sumBelow(u64 n) { return n * (n - 1) / 2; }

// Repeats a workload by the rules of ../src/probe.rs.
template <class Body>
double nsPerOp(u64 ops, u64 expected, Body body) {
  constexpr auto longRun = 200ms, budget = 100ms;
  constexpr double slowOperationNs = 5'000;
  constexpr size_t fewestRepeats = 3, mostRepeats = 7;
  constexpr auto now = std::chrono::steady_clock::now;
  auto run = [&] {
    auto begin = now();
    u64 result = body();
    folly::doNotOptimizeAway(result);
    std::chrono::duration<double, std::nano> took = now() - begin;
    require(result == expected, "wrong result");
    return took.count() / ops;
  };

  auto begin = now();
  double first = run();
  if (now() - begin > longRun && first > slowOperationNs) {
    return first;
  }
  begin = now();
  std::vector<double> figures(fewestRepeats);
  std::ranges::generate(figures, run);
  while (figures.size() < mostRepeats && now() - begin < budget) {
    figures.push_back(run());
  }
  std::ranges::sort(figures);
  return std::midpoint(figures[figures.size() / 2], figures[(figures.size() - 1) / 2]);
}

// A size from /proc/self/status, such as "VmRSS:".
double statusBytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  std::string line;
  while (std::getline(status, line) && !line.starts_with(field)) {
  }
  return std::stod(line.substr(field.size())) * 1024;
}

class Pool {
 public:
  explicit Pool(size_t threads = 2) : executor_(std::pair{threads, threads}) {}
  auto bind(Task task) { return coro::co_withExecutor(&executor_, std::move(task)); }
  Handle spawn(Task task) { return bind(std::move(task)).start(); }
  u64 run(Task task) { return coro::blockingWait(bind(std::move(task))); }

 private:
  folly::CPUThreadPoolExecutor executor_;
};

FOLLY_NOINLINE Task ready(u64 value) { co_return value; }

FOLLY_NOINLINE Task yieldOnce(u64 value) {
  co_await coro::co_reschedule_on_current_executor;
  co_return value;
}

FOLLY_NOINLINE Task yieldTimes(u64 times) {
  u64 done = 0;
  for (; done < times; ++done) {
    co_await coro::co_reschedule_on_current_executor;
  }
  co_return done;
}

template <class Make>
std::vector<Handle> spawnAll(Pool& pool, u64 count, Make make) {
  std::vector<Handle> handles;
  handles.reserve(count);
  for (u64 i = 0; i < count; ++i) {
    handles.push_back(pool.spawn(make(opaque(i))));
  }
  return handles;
}

Task sumAll(std::vector<Handle> handles) {
  u64 sum = 0;
  for (auto& handle : handles) {
    sum += co_await std::move(handle);
  }
  co_return sum;
}

// ---- Tasks awaiting tasks ----

Task callLoop(u64 count) {
  u64 sum = 0;
  for (u64 i = 0; i < count; ++i) {
    sum += co_await ready(opaque(i));
  }
  co_return sum;
}

double call() {
  constexpr u64 n = 2'000'000;
  return nsPerOp(n, sumBelow(n), [] { return coro::blockingWait(callLoop(n)); });
}

FOLLY_NOINLINE Task fibTask(u64 n) {
  if (n < 2) {
    co_return n;
  }
  u64 a = co_await fibTask(n - 1);
  u64 b = co_await fibTask(n - 2);
  co_return a + b;
}

double fib() {
  return nsPerOp(635'621, 196'418, [] { return coro::blockingWait(fibTask(opaque(27))); });
}

FOLLY_NOINLINE Task sumTo(u64 n) {
  if (n == 0) {
    co_return 0;
  }
  co_return n + co_await sumTo(n - 1);
}

template <u64 Depth>
double deep() {
  return nsPerOp(Depth, sumBelow(Depth + 1), [] {
    return coro::blockingWait(sumTo(opaque(Depth)));
  });
}

double deepMem() {
  constexpr u64 depth = 1'000'000;
  coro::blockingWait(sumTo(1));
  double before = statusBytes("VmRSS:");
  require(coro::blockingWait(sumTo(opaque(depth))) == sumBelow(depth + 1), "wrong result");
  return (statusBytes("VmHWM:") - before) / depth;
}

FOLLY_NOINLINE Task chain(u64 depth, u64 yields) {
  if (depth == 0) {
    co_return co_await yieldTimes(yields);
  }
  co_return 1 + co_await chain(depth - 1, yields);
}

double resume() {
  constexpr u64 depth = 1'000, yields = 20'000;
  Pool pool;
  return nsPerOp(yields, depth + yields, [&] { return pool.run(chain(opaque(depth), yields)); });
}

// ---- Scheduling on a pool ----

constexpr u64 kSpawns = 100'000;
constexpr u64 kRoundTrips = 20'000;

Task spawnInside(Pool& pool) { co_return co_await sumAll(spawnAll(pool, kSpawns, ready)); }

double spawn() {
  Pool pool;
  return nsPerOp(kSpawns, sumBelow(kSpawns), [&] { return pool.run(spawnInside(pool)); });
}

double spawnOutside() {
  Pool pool;
  return nsPerOp(kSpawns, sumBelow(kSpawns), [&] {
    return coro::blockingWait(sumAll(spawnAll(pool, kSpawns, ready)));
  });
}

FOLLY_NOINLINE Task forkFib(Pool& pool, u64 n) {
  if (n < 2) {
    co_return n;
  }
  Handle forked = pool.spawn(forkFib(pool, n - 1));
  u64 b = co_await forkFib(pool, n - 2);
  u64 a = co_await std::move(forked);
  co_return a + b;
}

double forkJoin() {
  Pool pool;
  return nsPerOp(57'313, 17'711, [&] { return pool.run(forkFib(pool, opaque(22))); });
}

Task spawnYielders(Pool& pool, u64 tasks, u64 yields) {
  auto handles = spawnAll(pool, tasks, [=](u64) { return yieldTimes(yields); });
  co_return co_await sumAll(std::move(handles));
}

double yield() {
  constexpr u64 tasks = 100, yields = 5'000;
  Pool pool;
  return nsPerOp(tasks * yields, tasks * yields, [&] {
    return pool.run(spawnYielders(pool, tasks, yields));
  });
}

Task hopLoop(Pool& other) {
  u64 sum = 0;
  for (u64 i = 0; i < kRoundTrips; ++i) {
    sum += co_await other.bind(ready(opaque(i)));
  }
  co_return sum;
}

double hop() {
  Pool a(1), b(1);
  return nsPerOp(kRoundTrips, sumBelow(kRoundTrips), [&] { return a.run(hopLoop(b)); });
}

// ---- Blocking waits ----

template <class Wait>
double waitLoop(u64 count, Wait wait) {
  return nsPerOp(count, sumBelow(count), [&] {
    u64 sum = 0;
    for (u64 i = 0; i < count; ++i) {
      sum += wait(ready(opaque(i)));
    }
    return sum;
  });
}

double blockReady() {
  return waitLoop(500'000, [](Task task) { return coro::blockingWait(std::move(task)); });
}

double blockPool() {
  Pool pool;
  return waitLoop(kRoundTrips, [&](Task task) { return pool.run(std::move(task)); });
}

// ---- Combinators ----

Task collectYielders(u64 count) {
  std::vector<Task> tasks;
  tasks.reserve(count);
  for (u64 i = 0; i < count; ++i) {
    tasks.push_back(yieldOnce(opaque(i)));
  }
  auto values = co_await coro::collectAllRange(std::move(tasks));
  co_return std::accumulate(values.begin(), values.end(), u64{0});
}

double collect() {
  constexpr u64 n = 10'000;
  Pool pool;
  return nsPerOp(n, sumBelow(n), [&] { return pool.run(collectYielders(n)); });
}

// timeout() waits for the timer thread to confirm each cancellation;
// timeoutNoDiscard() does not.
template <bool Discard>
Task timeoutLoop(u64 count) {
  u64 sum = 0;
  for (u64 i = 0; i < count; ++i) {
    if constexpr (Discard) {
      sum += co_await coro::timeout(yieldOnce(opaque(i)), 10s);
    } else {
      sum += co_await coro::timeoutNoDiscard(yieldOnce(opaque(i)), 10s);
    }
  }
  co_return sum;
}

template <bool Discard>
double timer() {
  constexpr u64 n = 100'000;
  Pool pool;
  return nsPerOp(n, sumBelow(n), [&] { return pool.run(timeoutLoop<Discard>(n)); });
}

// ---- Suspended tasks ----

struct Gate {
  coro::Baton open;
  std::atomic<u64> arrived{0};
};

FOLLY_NOINLINE Task waitAt(Gate& gate, u64 value) {
  gate.arrived.fetch_add(1);
  co_await gate.open;
  co_return value;
}

double idleMem() {
  constexpr u64 n = 500'000;
  Gate gate;
  Pool pool;
  pool.run(ready(0));
  double before = statusBytes("VmRSS:");
  auto handles = spawnAll(pool, n, [&](u64 i) { return waitAt(gate, i); });
  while (gate.arrived.load() < n) {
    std::this_thread::sleep_for(1ms);
  }
  double grown = statusBytes("VmRSS:") - before;
  gate.open.post();
  require(coro::blockingWait(sumAll(std::move(handles))) == sumBelow(n), "wrong result");
  return grown / n;
}

// ---- Checks on the build ----

FOLLY_NOINLINE u64 stackPosition() { return reinterpret_cast<u64>(__builtin_frame_address(0)); }

FOLLY_NOINLINE Task stackAtDepth(u64 depth) {
  if (depth == 0) {
    co_return stackPosition();
  }
  co_return co_await stackAtDepth(depth - 1);
}

// Zero exactly when entering and leaving a child task are both tail calls.
Task stackDrift() {
  u64 shallow = co_await stackAtDepth(0);
  u64 bottom = co_await stackAtDepth(1'000);
  u64 after = co_await stackAtDepth(0);
  co_return (shallow - bottom) + (shallow - after);
}

void checkBuild() {
  require(coro::blockingWait(stackDrift()) == 0, "symmetric transfer is not a tail call");
  Dl_info info{};
  require(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info) != 0, "malloc not found");
  std::string_view library = info.dli_fname;
  library.remove_prefix(library.rfind('/') + 1);
  std::fprintf(stderr, "folly takes malloc from %s\n", library.data());
}

// ---- The table ----

struct Row {
  std::string_view path;
  double (*measure)();
};

constexpr Row kRows[] = {
    {"call/folly", call},
    {"fib/folly", fib},
    {"deep_100k/folly", deep<100'000>},
    {"deep_1m/folly", deep<1'000'000>},
    {"deep_mem/folly", deepMem},
    {"resume/folly", resume},
    {"spawn/folly", spawn},
    {"spawn_outside/folly", spawnOutside},
    {"forkjoin/folly", forkJoin},
    {"yield/folly", yield},
    {"hop/folly", hop},
    {"block_ready/folly", blockReady},
    {"block_pool/folly", blockPool},
    {"collect/folly", collect},
    {"timer/folly", timer<true>},
    {"timer/folly-nodiscard", timer<false>},
    {"idle_mem/folly", idleMem},
};

} // namespace

int main(int argc, char** argv) {
  folly::Init init(&argc, &argv);
  if (argc == 1) {
    checkBuild();
    for (const Row& row : kRows) {
      std::puts(row.path.data());
    }
    return 0;
  }
  auto row = std::ranges::find(kRows, std::string_view(argv[1]), &Row::path);
  require(row != std::end(kRows), "unknown workload");
  std::printf("%f\n", row->measure());
}
