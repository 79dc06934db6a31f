// A library for LD_AUDIT that hides AVX-512, AMX and AVX10 from a process, which then takes the AVX2 code of oneDNN, of
// ONNX Runtime and of our own kernels. Only oneDNN has a setting for that.
//
// Linux can make CPUID trap, and the handler here answers in its place. An auditor starts before the program is
// relocated, which is when our kernels' versions are chosen. A preloaded library would be too late. A program that
// handles SIGSEGV itself, as pytest does, cannot run under this.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

bool allow_cpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed ? 1 : 0) == 0; }

void answer_cpuid(int number, siginfo_t* cause, void* context) {
  constexpr unsigned amx_tile = 1U << 24;  // GCC and Clang name this bit differently.
  constexpr unsigned char cpuid[] = {0x0F, 0xA2};
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const instruction = reinterpret_cast<const void*>(registers[REG_RIP]);
  if (cause->si_code != SI_KERNEL || std::memcmp(instruction, cpuid, sizeof cpuid) != 0) {
    std::signal(number, SIG_DFL);  // A real fault, which happens again on return.
    return;
  }

  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    ebx &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    edx &= ~amx_tile;
  }
  if (leaf == 7 && subleaf == 1) edx &= ~bit_AVX10;
  registers[REG_RAX] = eax;
  registers[REG_RBX] = ebx;
  registers[REG_RCX] = ecx;
  registers[REG_RDX] = edx;
  registers[REG_RIP] += sizeof cpuid;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  struct sigaction action = {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  if (!allow_cpuid(false)) {
    std::perror("cannot make CPUID trap");
    _exit(1);
  }
  return version;
}
