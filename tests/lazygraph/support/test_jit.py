from lazygraph.support.jit import kernel


def test_a_kernel_rounds_the_same_whoever_calls_it_first():
    @kernel
    def rounded(x, large):
        return (x + large) - large

    @kernel(fastmath=True)
    def careless(x, large):
        return rounded(x, large)

    careless(0.25, 2.0**53)
    assert rounded(0.25, 2.0**53) == 0
