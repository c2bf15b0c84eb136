// Halves and complex numbers in the language.

#include "unittests/language/script.h"

namespace ravel::test {
namespace {

TEST_F(Script, HalvesPrintTheShortestTextThatReadsBack) {
  prints("print(f16(0.1), bf16(3.14159), f16(1) / 3, f16(100000), f16(2049))", "[0.1,3.14,0.3333,Infinity,2048]");
  prints("let h = array(f16, [0.1, 2]); print(h, typeof(h[0] * 2), typeof(h[0] + bf16(1)))",
         R"([[0.1,2],"f16","f32"])");
}

TEST_F(Script, AWeakVariableRoundsOnceToAHalf) {
  prints("let x = 2049.0000001; print(f16(x), array(f16, [x]))", "[2050,[2050]]");
  prints("let n = 100000.0; print(f16(1000) * (n / (n * 4)))", "250");
}

TEST_F(Script, ComplexNumbersAreValues) {
  prints("let i = complex(0, 1); i * i", R"({"re":-1,"im":0})");
  prints("print(abs(3 + 4 * i), conj(i).im, real(i + 2), i == i, is_complex(i))", "[5,-1,2,true,true]");
  prints("print(typeof(i * f32(2)), typeof(complex<f64>(1)))", R"(["complex<f32>","complex<f64>"])");
  prints("var z = complex<f32>(2); z *= i; z += 1; z", R"({"re":1,"im":2})");
  prints("z = 7; z", R"({"re":7,"im":0})");
  fails("i < 1", Fault::type, "no order");
  fails("zero(complex<i32>)", Fault::type, "f32 or f64");
}

TEST_F(Script, ATerminalShowsAComplexNumberAsItIsWritten) {
  start({.device = "cpu", .display_width = [] { return 60; }});
  prints("complex(f32(0.1), -2)", "complex(0.1, -2)");
}

TEST_F(Script, ListsOfComplexNumbersTakeRealOnes) {
  prints("print([1, complex(2, 3)])", R"([{"re":1,"im":0},{"re":2,"im":3}])");
  prints("print(eltype([complex(1, 2), complex<f32>(1), 2]), eltype([complex(1, 2), complex(3, 4)]))",
         R"(["complex<f32>","complex<f64>"])");
}

TEST_P(ScriptOnDevice, KernelsComputeWithHalvesAndComplexNumbers) {
  run("type C = complex<f32>\n"
      "kernel turn(z, h) { parallel i in 0..len(z) { z[i] *= complex(0, h[i]); h[i] = f16(abs(z[i])) } }\n"
      "let z = array(C, [1, complex(3, 4)]); let h = array(f16, [0.5, 2]); turn(z, h)");
  prints("print(h)", "[0.5,10]");
  prints("sum(z)", R"({"re":-8,"im":6.5})");
}

} // namespace
} // namespace ravel::test
