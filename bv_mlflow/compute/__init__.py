"""Where models run: environments, model processes, Ray and the cache. The only importer of Ray."""
