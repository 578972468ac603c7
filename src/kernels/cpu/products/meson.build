# The kernels of dense products.
tier_sources += files(
  'gated_product.c',
  'product.c',
  'thin_product.c',
  'typed_product.c',
  'wide_product.c',
)
pair_source = files('pair_product.c')
