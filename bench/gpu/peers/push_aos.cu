struct Particle {
  float3 pos, vel;
  float mass;
  int id;
};

extern "C" __global__ void push_aos(Particle *__restrict__ p, int n, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  p[i].pos.x += dt * p[i].vel.x;
  p[i].pos.y += dt * p[i].vel.y;
  p[i].pos.z += dt * p[i].vel.z;
}
